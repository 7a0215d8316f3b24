"""Temporary ledgers and databases, so that an eval leaves the user's own as they were."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from hindgate.adapters.ledger import SqlLedger


class Scratch(ExitStack):
    """A temporary folder for SQLite databases, which is removed when its `with` block ends.

    It is an `ExitStack`, so an eval can add clean-up of its own, such as forgetting a bank.
    """

    def __init__(self, inside: Path | None = None) -> None:
        """Make the folder inside the given one, or else in the system's temporary folder.

        An eval that times writes passes its output folder. The system's may be in memory, where a
        write costs nothing.
        """
        super().__init__()
        self.path = Path(self.enter_context(tempfile.TemporaryDirectory(dir=inside)))

    def database_url(self, name: str = "ledger") -> str:
        """Return the URL of the SQLite file NAME.db in this folder."""
        return f"sqlite:///{self.path / name}.db"

    def open_ledger(self, name: str = "ledger", kind: type[SqlLedger] = SqlLedger) -> SqlLedger:
        """Return a ledger in the file NAME.db. It is closed when the `with` block ends."""
        ledger = kind(self.database_url(name))
        self.callback(ledger.close)
        return ledger
