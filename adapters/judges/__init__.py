"""Judges behind one protocol. Each owns its wording."""
