"""The steps of a request, by subject. Each node takes the case and returns what it changed."""
