"""Hooks judge an agent's claims of done. `base` has what a hook is made of, and `runner` asks them."""
