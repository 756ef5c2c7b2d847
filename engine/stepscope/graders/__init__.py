"""A user's own graders. `base` has what one is made of, and `runner` calls them for a task kind."""
