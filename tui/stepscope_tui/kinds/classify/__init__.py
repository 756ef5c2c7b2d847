"""This package shows classify tasks in the terminal and on the site."""
