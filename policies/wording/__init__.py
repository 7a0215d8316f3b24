"""Puts a call's values into the words that a customer reads: names, text, times and money."""
