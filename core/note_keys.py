"""The keys that hindgate itself sets in a note's `data`."""

CORRECTS = "corrects"
"""Marks a correction. Removing one removes the note that it supersedes too."""

FILE = "hindgate:file"
"""A digest of an imported file's path. `document_id` or `supersedes` refers to its `id` column."""

ROW = "hindgate:row"
"""The imported row's own value in the `id` column."""

IMPORTED = "hindgate:imported"
"""Marks a note that was read from a file.

Storing it again unchanged does not undo its correction.
"""

SIDE = "hindgate:side"
"""The side of an imported message's speaker: `customer`, or another of those in `core.speakers`."""
