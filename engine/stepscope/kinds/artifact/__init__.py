"""This package defines artifact tasks, in which a model's one reply holds one HTML file."""
