"""JupyterLab on $PORT, with the files in $STATE, and with nothing that contacts another host."""

import os
from pathlib import Path

c = get_config()  # noqa: F821
c.ServerApp.ip = "127.0.0.1"
c.ServerApp.port = int(os.environ["PORT"])
c.ServerApp.port_retries = 0
c.ServerApp.root_dir = os.environ["STATE"]
c.ServerApp.allow_root = True
c.ServerApp.terminals_enabled = False
c.ServerApp.jpserver_extensions = {"jupyter_lsp": False}
c.IdentityProvider.token = os.environ["JUPYTER_TOKEN"]
c.LabApp.open_browser = False
c.LabApp.news_url = None
c.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
c.LabApp.extension_manager = "readonly"

# Otherwise a notice asks whether to fetch the news.
settings = Path(os.environ["STATE"], ".settings/@jupyterlab/apputils-extension")
c.LabApp.user_settings_dir = str(settings.parents[1])
settings.mkdir(parents=True, exist_ok=True)
(settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')
