"""Trains a head from examples. This is what `stepscope fit` runs."""
