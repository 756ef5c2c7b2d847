"""The presenter of a program under `stepscope exec`."""
