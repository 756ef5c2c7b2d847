"""This package runs attempts on a Dask cluster. `executor` is the engine's side, and `worker` a worker's."""

from stepscope_adapters import install_hints

install_hints.require_extra("cluster")
