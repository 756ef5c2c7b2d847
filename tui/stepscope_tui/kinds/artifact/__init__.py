"""This package shows artifact tasks in the terminal and on the site."""
