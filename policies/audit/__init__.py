"""What goes on record, how long it matters, and deciding it again."""
