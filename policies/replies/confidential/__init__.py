"""Keeps the fields that a policy lists under `[confidential]` from the customer.

names.py        Which keys of a record the policy's names stand for
fields.py       Takes those fields out of a tool's result, and gives their values
matching.py     Whether a figure or some words are a given value, in any form
secrets.py      Where a text tells such a value, or one worked out from it
disclosures.py  What the gate calls, for drafts, results, descriptions and an operator's text
"""
