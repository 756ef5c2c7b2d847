"""Stored runs as data to learn from."""
