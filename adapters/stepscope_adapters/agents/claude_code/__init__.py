"""This package implements the API `claude-code`."""
