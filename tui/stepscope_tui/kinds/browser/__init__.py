"""How the terminal and the site show browser tasks."""
