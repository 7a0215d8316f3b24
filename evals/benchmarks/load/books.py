"""The eval's own tables, and how to tell whose a piece of text is."""

import re

from sqlalchemy import Column, MetaData, Table, Text

metadata = MetaData()
# No key and no unique index: only the gate stands between a retry and a second row.
payments = Table("load_payments", metadata, Column("invoice", Text), Column("key", Text))
prompts = Table("load_prompts", metadata, Column("invoice", Text), Column("text", Text))


def user(number: int) -> str:
    return f"payer{number:05}"


def secret(user: str) -> str:
    return f"{user}-heron"


def owner(invoice: str) -> str:
    return invoice.partition("-")[0]


def users_in(text: str) -> set[str]:
    """Secrets and invoices hold their user's name, and so does every outcome that memory keeps."""
    return set(re.findall(r"payer[0-9]{5}", text))
