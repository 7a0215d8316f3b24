"""Alembic runs this with the connection that `Database.migrate` hands it."""

from alembic import context

from hindgate.adapters.ledger.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
