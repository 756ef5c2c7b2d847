"""This package shows coding tasks in the terminal and on the site."""
