"""The terminal: commands, plain output and the monitor."""
