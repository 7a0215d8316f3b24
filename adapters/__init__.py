"""The outside world: Hindsight, judges, workers, the SQL ledger and the embedded services."""
