"""This package runs a checkout of WebArena-Infinity: its apps, its tasks and its own verifiers."""
