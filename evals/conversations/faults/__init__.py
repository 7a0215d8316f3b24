"""Faults that are seeded into good replies, to see whether the gate catches them."""
