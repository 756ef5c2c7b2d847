"""How the terminal and the site show a task kind from outside the project."""
