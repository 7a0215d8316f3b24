"""`hindgate demo`."""
