"""The keys that hindgate itself sets in a note's `data`."""

CORRECTS = "corrects"
"""Marks a correction. Removing one removes the note that it supersedes too."""

FILE = "hindgate:file"
"""A digest of the path of the imported file whose `id` column the note's `document_id` or `supersedes` refers to."""

ROW = "hindgate:row"
"""The row's own value in that column."""

IMPORTED = "hindgate:imported"
"""Marks a note that was read from a file. Storing it again unchanged does not undo its correction."""

SIDE = "hindgate:side"
"""Whose side an imported message's speaker is on: `customer`, or another of those in `core.speakers`."""
