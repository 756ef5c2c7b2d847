"""This package exports stored runs as data to learn from."""
