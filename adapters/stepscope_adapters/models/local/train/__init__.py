"""Rebuilds the head: scripted teachers give examples, and `fit` learns from them."""
