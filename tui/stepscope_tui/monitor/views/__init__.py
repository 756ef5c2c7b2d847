"""This package turns state into lines of styled text with pure functions. Nothing here imports Textual."""
