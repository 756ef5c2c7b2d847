"""Generates the training data of the model `local` from scripted teachers, and rebuilds its head."""
