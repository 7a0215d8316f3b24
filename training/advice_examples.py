"""Make examples of whether following a sentence of advice would go against a constraint."""

from hindgate.adapters.judges.local import phrasing
from training import sources
from training.sources import Example

_LABELS = {"breaks": ("contradiction",), "respects": ("entailment", "neutral")}


def examples(*folders: str) -> list[Example]:
    """Return the (constraint, wish) examples of these folders of rows. A tenth of the constraints are held back."""
    results = []
    for table in (table for folder in folders for _, table in sources.read_tables(folder)):
        for constraint in table["constraints"]:
            held_back = sources.is_held_back(constraint["text"], one_in=10)
            for kind, labels in _LABELS.items():
                for advice in constraint.get(kind, ()):
                    results.append(Example((constraint["text"], phrasing.as_wish(advice)), labels, held_back))
    return results
