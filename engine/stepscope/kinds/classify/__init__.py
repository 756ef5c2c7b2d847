"""This package defines classify tasks, in which a model gives one label to each item of a file."""
