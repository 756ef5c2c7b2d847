"""The kind of the one task that `stepscope exec` makes."""
