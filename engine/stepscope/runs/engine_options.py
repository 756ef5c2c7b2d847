"""How an engine is to run: the user's choices for this start, which no suite makes and no store keeps."""

from pydantic import Field

from stepscope.data import Data


class EngineOptions(Data):
    sandbox: bool = True
    cluster: str | None = None
    """A Dask scheduler's address, or `local`."""
    workers: int = 2
    """How many workers `local` starts."""
    mqtt: str | None = Field(default=None, repr=False)
    """The broker's URL. It may hold a login."""
    mqtt_password: str | None = Field(default=None, repr=False)
    """For a URL that holds none."""
    remote_steering: bool = False
    """Whether watchers on the broker may hold and override."""


HERE = EngineOptions()
