"""Worked domains, written against the public API as a user would write their own."""
