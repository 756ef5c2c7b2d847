"""This package defines browser tasks: what a model is asked about a page, the step loop, and the grader."""
