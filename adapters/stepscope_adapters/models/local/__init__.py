"""This package is the `local` model, which runs on the CPU and needs no key."""
