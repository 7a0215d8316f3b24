"""Redoes arithmetic: written equations, a reviewer's workings, and sums of dates and times."""
