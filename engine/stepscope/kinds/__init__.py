"""Task kinds. `base.py` has the base class, and each folder is one kind with its task, loop and grader."""
