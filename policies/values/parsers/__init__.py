"""Reads the values in a text. `text_values.py` is the entry point."""
