"""The load eval's tables of payments and prompts, and the names of its users and their secrets."""

import re

from sqlalchemy import Column, MetaData, Table, Text

metadata = MetaData()
# No key and no unique index: only the gate stands between a retry and a second row.
payments = Table("load_payments", metadata, Column("invoice", Text), Column("key", Text))
prompts = Table("load_prompts", metadata, Column("invoice", Text), Column("text", Text))


def user(number: int) -> str:
    """Return the name of the user with this number: "payer00007" for 7."""
    return f"payer{number:05}"


def secret(user: str) -> str:
    """Return the secret word that only this user's memory holds."""
    return f"{user}-heron"


def owner(invoice: str) -> str:
    """Return the user whose invoice this is: "payer00007" for "payer00007-3"."""
    return invoice.partition("-")[0]


def users_in(text: str) -> set[str]:
    """Return the users whom a text names.

    Secrets and invoices hold their user's name, and so does every outcome that memory keeps.
    """
    return set(re.findall(r"payer[0-9]{5}", text))
