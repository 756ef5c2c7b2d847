"""Coding tasks: the agent loop, Stop hooks, and the grader."""
