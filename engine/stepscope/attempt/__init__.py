"""This package holds what one attempt works with: its clock, model calls, limits and steering."""
