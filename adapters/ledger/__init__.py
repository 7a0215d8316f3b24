"""The ledger and the checkpoints, on SQLite or PostgreSQL."""

from hindgate.adapters.ledger.ledger import SqlLedger

__all__ = ["SqlLedger"]
