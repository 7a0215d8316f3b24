"""Looks for the arithmetic behind a figure. `figure_search.py` is the entry point."""
