"""This package shows browser tasks in the terminal and on the site."""
