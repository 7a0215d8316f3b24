"""Checks that each id and amount in a worker's write comes from the evidence. Start at `check.py`.

check.py       Finds the arguments with no source, and gives the verdict on them
arguments.py   Which values of a call are ids or amounts
passages.py    What counts as a source, without the worker's own words
ids.py         Looks for an id, in any case or spacing
figures.py     Reads the amounts, percentages, counts and dates of the sources
prose.py       Reads numbers as people write and say them
operands.py    Sorts the figures into the prices, fees, counts and bills that bear on a call
shares.py      Finds the shares of a price that the sources suggest, such as 4 days of 30
arithmetic.py  Looks for a calculation that gives an amount
"""
