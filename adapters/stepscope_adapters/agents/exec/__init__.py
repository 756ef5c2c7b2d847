"""Runs a program as it is, where the user is, with its model calls through the gateway."""
