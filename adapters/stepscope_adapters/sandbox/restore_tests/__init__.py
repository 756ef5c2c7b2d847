"""Puts a repo's tests, and what runs them, back as they were given, and leaves honest work alone."""
