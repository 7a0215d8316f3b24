"""The values of the evidence, each with its record and field. `index.py` is the entry point."""
