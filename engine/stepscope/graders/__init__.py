"""This package supports a user's own graders. `base` has what one is made of, and `runner` calls them."""
