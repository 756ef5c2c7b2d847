"""This package works out flags, which are signs of trouble, from an attempt's events."""
