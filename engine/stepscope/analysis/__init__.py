"""This package works out the numbers of stored runs."""
