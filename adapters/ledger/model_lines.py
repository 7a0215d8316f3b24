"""Remembers which lines of which files a model wrote.

A file may outlive its thread, and be shared.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import exists, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import model_lines
from hindgate.core.values import Scope, digest

_FILES_PER_QUERY = 200
_FINGERPRINTS_PER_QUERY = 5000


class ModelLines:
    """The table of fingerprints of the lines that models have written to files."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, scope: Scope, file: str, fingerprints: Collection[str]) -> None:
        """Note that a model wrote lines with these fingerprints to a file, for a scope."""
        place = {"file": _file_key(file), "scope": scope.key}
        rows = [{**place, "fingerprint": fingerprint} for fingerprint in sorted(fingerprints)]
        if rows:
            with self._db.write() as connection:
                connection.execute(self._db.insert(model_lines).on_conflict_do_nothing(), rows)

    def written_to(self, files: Collection[str]) -> list[str]:
        """Return those of the files to which any model has written."""
        files_by_key = {_file_key(file): file for file in files}
        written_files = []
        for keys in _batches(files_by_key, _FILES_PER_QUERY):
            tests = [exists().where(model_lines.c.file == key).label(f"f{n}") for n, key in enumerate(keys)]
            [row] = self._db.rows(select(*tests))
            written_files += [files_by_key[key] for key, is_written in zip(keys, row, strict=True) if is_written]
        return written_files

    def known(self, file: str, fingerprints: Collection[str], scope: Scope | None) -> set[str]:
        """Return those of the fingerprints that are of lines which a model wrote to the file.

        With a `scope`, only lines written for it count.
        """
        query = select(model_lines.c.fingerprint).filter_by(file=_file_key(file)).distinct()
        if scope:
            query = query.filter_by(scope=scope.key)
        known_fingerprints = set()
        for batch in _batches(fingerprints, _FINGERPRINTS_PER_QUERY):
            rows = self._db.rows(query.where(model_lines.c.fingerprint.in_(batch)))
            known_fingerprints |= {row.fingerprint for row in rows}
        return known_fingerprints


def _file_key(file: str) -> str:
    """Return the short digest under which a file's name is stored."""
    return digest(file)[:16]


def _batches(texts: Collection[str], size: int) -> Iterator[list[str]]:
    """Yield the texts in lists of at most `size`."""
    all_texts = list(texts)
    for start in range(0, len(all_texts), size):
        yield all_texts[start : start + size]
