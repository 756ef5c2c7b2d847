"""Pure functions from state to lines of styled text. Nothing here imports Textual."""
