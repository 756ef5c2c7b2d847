"""This package starts, resets and ends the web apps that tasks are played on."""
