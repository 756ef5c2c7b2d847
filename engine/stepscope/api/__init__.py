"""This package holds what `stepscope` exports: thin wrappers that stay the same while the engine changes."""
