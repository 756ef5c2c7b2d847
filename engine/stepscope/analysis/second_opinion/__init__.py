"""Puts stored decisions to another model, with no browser."""
