"""What `Agent` does outside a request: remembering, forgetting, recovery and pruning."""
