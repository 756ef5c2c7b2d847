"""How the terminal and the site show coding tasks."""
