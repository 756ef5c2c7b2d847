"""The parts of the api `claude-code`."""
