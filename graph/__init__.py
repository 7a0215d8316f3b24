"""The graph and its entry points."""
