"""Tells the user what was left out of a file, or assumed about it."""

from collections import Counter
from collections.abc import Callable

Notice = Callable[[str], object]
"""A function that shows the user one sentence."""

_MOST_NAMED = 10


class LeftOut(Counter[str]):
    """Counts what is left out on purpose, under a plural noun for each kind."""

    def report(self, notice: Notice) -> None:
        """Send one notice such as `Left out: attachments (2).`, or none if nothing was left out."""
        counts = [f"{kind} ({count})" for kind, count in self.items() if count > 0]
        if counts:
            notice(f"Left out: {'; '.join(counts)}.")


def list_commonest(counts: Counter[str]) -> str:
    """Return the commonest names with their counts, as in `Ana (3), Ivo (1), and 2 more`."""
    names = [f"{name} ({count})" for name, count in counts.most_common(_MOST_NAMED)]
    if len(counts) > _MOST_NAMED:
        names.append(f"and {len(counts) - _MOST_NAMED} more")
    return ", ".join(names)
