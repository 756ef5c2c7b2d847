"""Attempts on a dask.distributed cluster: `dask` is the engine's side, and `station` a worker's."""

from stepscope_adapters import extras

extras.require("distributed", "cluster", "--cluster")
