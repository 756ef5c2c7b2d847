"""This package holds what the monitor knows and where the user is in it. Nothing here draws."""
