"""The server of the local models.

It runs in a virtual environment of its own, and imports nothing from hindgate.
"""
