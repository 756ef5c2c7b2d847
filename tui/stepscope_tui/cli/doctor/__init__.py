"""Checks this machine and the models for what a run needs, and says how to fix what is missing."""
