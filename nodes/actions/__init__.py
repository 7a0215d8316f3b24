"""The nodes that check and run a tool call, and report it."""
