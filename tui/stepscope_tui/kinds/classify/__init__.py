"""How the terminal and the site show classify tasks."""
