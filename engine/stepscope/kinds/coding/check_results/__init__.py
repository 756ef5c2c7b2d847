"""Reads what a command's test runners reported, and says whether their tests ran and passed."""
