"""This package holds the monitor's screens and dialogs."""
