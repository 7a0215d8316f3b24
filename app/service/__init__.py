"""`hindgate serve`: the HTTP service and its console."""
