"""Fit one of the word judge's linear models, and print its accuracy on the examples that are held back."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from hindgate.adapters.files.json_rows import json_lines
from hindgate.adapters.judges.words import consent, judge, non_answers

_SMALLEST = 8  # in hundredths: a feature whose weights are all smaller is dropped
_FIT: dict[str, dict[str, Any]] = {
    "roles": {"C": 2, "class_weight": "balanced"},
    "stances": {"C": 8},
    "non_answers": {"C": 8},
    "lasting": {"C": 8, "class_weight": "balanced"},
}
_TARGETS = {
    "roles": judge.WEIGHTS,
    "stances": consent.WEIGHTS,
    "non_answers": non_answers.WEIGHTS,
    "lasting": Path("adapters/judges/words/lasting.json"),
}
_FEATURES = {"roles": judge.features, "non_answers": non_answers.features}


def _read(path: Path, features: Callable[[str], set[str]]) -> tuple[list[dict[str, int]], list[list[str]]]:
    """A judge of the user's own may read any language, so a foreign sentence is a `record`, and is put to it."""
    rows = [row for row in json_lines(path) if len(row["labels"]) < 5]
    labels = [["record"] if row["labels"] == ["foreign"] else row["labels"] for row in rows]
    return [dict.fromkeys(sorted(features(row["texts"][0])), 1) for row in rows], labels


def _likeliest(model: Any, inputs: Any, labels: list[list[str]]) -> list[str]:
    """For examples whose label is known only in part, the one that a model of the others prefers."""
    sure = [place for place, allowed in enumerate(labels) if len(allowed) == 1]
    model.fit(inputs[sure], [labels[place][0] for place in sure])
    chances = (dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(inputs))
    return [max(allowed, key=chance.__getitem__) for allowed, chance in zip(labels, chances, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=_FIT)
    parser.add_argument("folder", type=Path, help="where examples.py wrote")
    args = parser.parse_args()
    features, target = _FEATURES.get(args.model, consent.features), _TARGETS[args.model]
    (train, labels), (test, expected) = (
        _read(args.folder / f"{args.model}.{part}.jsonl", features) for part in ("train", "test")
    )
    vectorizer = DictVectorizer()
    # Every sentence has the start mark, which serves as the intercept.
    model = LogisticRegression(fit_intercept=False, max_iter=500, **_FIT[args.model])
    inputs = vectorizer.fit_transform(train)
    model.fit(inputs, [each[0] for each in labels] if args.model == "roles" else _likeliest(model, inputs, labels))
    columns = (model.coef_.T * 100).round().astype(int).tolist()
    weights = {
        feature: column
        for feature, column in zip(vectorizer.feature_names_, columns, strict=True)
        if max(map(abs, column)) >= _SMALLEST
    }
    saved = {args.model: model.classes_.tolist(), "weights": weights}
    saved |= {"general": json.loads((args.folder / "general.json").read_text())} if args.model == "stances" else {}
    target.write_text(json.dumps(saved, separators=(",", ":"), ensure_ascii=False) + "\n", encoding="utf-8")
    right = sum(
        label in allowed for label, allowed in zip(model.predict(vectorizer.transform(test)), expected, strict=True)
    )
    print(f"{len(weights)} features; {right} of {len(test)} held-back sentences right")


if __name__ == "__main__":
    main()
