"""This package makes private copies of a repo, and the sandbox that commands run in."""
