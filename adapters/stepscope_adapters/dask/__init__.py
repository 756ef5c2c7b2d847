"""Attempts on a dask.distributed cluster: `dask` is the engine's side, and `station` a worker's."""

from stepscope_adapters import install_hints

install_hints.require_extra("cluster")
