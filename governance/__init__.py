"""The bank of decisions that follows the audit log, its keeper, export and replay."""
