"""This package is the monitor, a Textual app."""
