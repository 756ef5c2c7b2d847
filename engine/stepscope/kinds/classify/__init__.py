"""Classify tasks: one label for each item of a file."""
