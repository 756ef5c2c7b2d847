"""This package defines the event log: its events, the fold that turns them into state, and outcomes."""
