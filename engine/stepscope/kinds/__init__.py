"""This package defines the task kinds. `base.py` has the base class, and each folder is one kind."""
