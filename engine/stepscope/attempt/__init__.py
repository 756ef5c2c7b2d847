"""What one attempt works with: its clock, its model calls, its limits and its steering."""
