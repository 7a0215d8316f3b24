"""The node that reads memory, and what is learned or forgotten in a conversation."""
