"""Using the audit log: a searchable memory bank of its decisions, export and replay."""
