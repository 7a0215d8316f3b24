"""Loads and runs the linear models over words that `training/word_models.py` saves as JSON."""

import functools
import json
from pathlib import Path
from typing import Any

from hindgate.adapters.judges.local.model_client import softmax


@functools.cache
def load(path: Path) -> dict[str, Any]:
    """Return a saved model, which is read from its file once.

    It has its labels under its own name, and `weights`: each feature's weight for each label, in
    hundredths. That of stances also has `general`: the terms that tell no proposal from another.
    """
    return dict(json.loads(path.read_text(encoding="utf-8")))


def predict(path: Path, name: str, features: set[str]) -> dict[str, float]:
    """Return each label's chance for a text's features, by the model `name` saved at `path`."""
    model = load(path)
    rows = [model["weights"][feature] for feature in features if feature in model["weights"]]
    logits = [sum(column) / 100 for column in zip(*rows, strict=True)]
    return softmax(dict(zip(model[name], logits, strict=True)))
