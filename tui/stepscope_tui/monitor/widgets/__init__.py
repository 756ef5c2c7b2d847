"""This package holds the widgets that screens are made of."""
