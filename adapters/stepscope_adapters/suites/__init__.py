"""This package holds the built-in suites."""
