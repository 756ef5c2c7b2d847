"""This package turns the commits of a git repo into proved coding tasks."""
