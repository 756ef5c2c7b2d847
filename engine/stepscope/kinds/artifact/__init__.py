"""Artifact tasks: one reply that holds one HTML file."""
