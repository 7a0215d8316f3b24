"""Looks up the values of a draft in the evidence. `value_check.py` is the entry point."""
