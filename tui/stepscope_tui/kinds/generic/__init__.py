"""This package shows a task kind from outside the project in the terminal and on the site."""
