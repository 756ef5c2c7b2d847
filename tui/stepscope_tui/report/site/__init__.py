"""A run as a static site: writing it, serving it, and checking it once deployed."""
