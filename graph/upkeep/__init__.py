"""What `Agent` does outside a request: remembering, forgetting and recovery."""
