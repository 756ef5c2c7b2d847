"""This package is the terminal interface: the commands, their plain output and the monitor."""
