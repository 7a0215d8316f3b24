"""Frozen values, graph state, errors, and the protocols of the outside world."""
