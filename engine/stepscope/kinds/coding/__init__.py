"""This package defines coding tasks: the agent loop, the Stop hooks and the grader."""
