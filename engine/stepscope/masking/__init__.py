"""Finds API keys, secrets and passwords, and keeps them out of what is stored or shown."""
