"""How the terminal and the site show artifact tasks."""
