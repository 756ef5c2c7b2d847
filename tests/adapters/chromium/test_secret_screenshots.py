"""No screenshot shows a secret, also where the observation leaves it out."""

import pytest

from stepscope.kinds.browser.driver import MoreActions
from stepscope.kinds.browser.secret_tab import SecretTab
from stepscope.suite.api_keys import Keys
from stepscope.suite.secrets import Secrets

pytestmark = pytest.mark.asyncio(loop_scope="module")

SECRET = "k9-Tulip-4471"
DIALOG = "<dialog id=sure>Sure?</dialog><script>sure.showModal()</script>"


def guard(v):
    v.tab = SecretTab(v.tab, Secrets({}), Keys([SECRET]), [], v.page.url)


@pytest.mark.parametrize(
    ("html", "is_shown"),
    [
        (f"<input value={SECRET}>{DIALOG}", True),
        (f"<iframe srcdoc='<textarea>{SECRET}</textarea>'></iframe>{DIALOG}", True),
        (f"<p class=aside>{SECRET}", True),
        (f"<p class=aside><input value={SECRET}>", True),
        (f"<input type=password value={SECRET}><input type=hidden value={SECRET}>{DIALOG}", False),
    ],
    ids=["covered", "in a covered frame", "ignored", "in an ignored field", "not drawn"],
)
async def test_a_secret_outside_the_observation_withholds_the_screenshot(visit, html, is_shown):
    async with visit(html, ignore=[".aside"]) as v:
        guard(v)
        assert SECRET not in repr(await v.look())
        assert (await v.tab.screenshot() is None) == is_shown
        assert (await v.tab.screenshot(for_model=True) is None) == is_shown


async def test_a_file_chooser_does_not_hide_the_secret_behind_it(visit, tmp_path):
    html = f"<input value={SECRET}><input type=file id=f hidden><button onclick=f.click()>Attach</button>"
    async with visit(html, more=MoreActions([tmp_path / "a.txt"])) as v:
        guard(v)
        await v.look()
        assert (await v.click("Attach")).text == "Choose a file"
        assert await v.tab.screenshot(for_model=True) is None
