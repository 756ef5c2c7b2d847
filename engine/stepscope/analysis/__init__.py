"""Numbers from stored runs."""
