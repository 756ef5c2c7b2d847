"""Suite files: their schema, and reading them."""
