"""The audit log: what is recorded, how long it matters, its summaries, and deciding it again."""
