"""The nodes that take in a message, and those that wait for a person."""
