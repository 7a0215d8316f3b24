"""Finds and redacts card numbers, national ids, and keys or tokens.

Each needs more than a run of digits (an issuer's prefix and a checksum, a fixed layout, or a
vendor's prefix), so that order numbers and tracking ids raise no alarm. Start at `redaction.py`.
"""

from hindgate.core.sensitive.redaction import Sensitive, kinds, redacted, redacted_digit_runs, redacted_with_runs

__all__ = ["Sensitive", "kinds", "redacted", "redacted_digit_runs", "redacted_with_runs"]
