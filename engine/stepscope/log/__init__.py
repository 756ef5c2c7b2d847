"""The event log: its events, the fold that turns them into state, and the outcomes of attempts."""
