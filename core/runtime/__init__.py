"""Waiting, limits on calls at once, and caching, for blocking and async callers alike."""
