"""This package holds the run screen: its layout, and a class for each group of keys."""
