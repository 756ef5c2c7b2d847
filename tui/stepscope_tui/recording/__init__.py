"""This package makes videos of stored attempts. Frames come from the log, so load cannot skew them."""
