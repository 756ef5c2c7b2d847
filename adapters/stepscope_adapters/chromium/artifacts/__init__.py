"""Runs an artifact in Chromium, cut off from everything."""
