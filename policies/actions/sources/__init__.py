"""Checks that each id and amount in a worker's write comes from the evidence. Start at `check.py`.

check.py       Finds the arguments with no source, and gives the verdict on them
arguments.py   Which values of a call are ids or amounts
passages.py    What counts as a source, without the worker's own words
ids.py         Looks for an id, in any case or spacing
figures.py     Reads the amounts, percentages and counts of the sources
arithmetic.py  Looks for a calculation that gives an amount
"""
