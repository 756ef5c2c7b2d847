"""This package reads public benchmarks as they lie on disk. Each is named under `stepscope.benchmarks`."""
