"""This package finds the decision that lost an attempt, by forking it."""
