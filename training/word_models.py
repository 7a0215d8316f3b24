"""Fit one of the word judge's linear models, and print its accuracy on the examples that are held back."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from hindgate.adapters.judges import assent, words
from training.sources import json_lines
from training.stance_examples import general_terms

_SMALLEST = 8  # in hundredths: a feature whose weights are all smaller is dropped
_MOST_LABELS = {"roles": 4, "stances": 2}  # an example with more is too vague for a model that takes the first


def _read(path: Path, model: str, features: Callable[[str], set[str]]) -> tuple[list[dict[str, int]], list[list[str]]]:
    """A judge of the user's own may read any language, so a foreign sentence is a `record`, and is put to it."""
    rows = [row for row in json_lines(path) if len(row["labels"]) <= _MOST_LABELS[model]]
    labels = [["record"] if row["labels"] == ["foreign"] else row["labels"] for row in rows]
    return [dict.fromkeys(sorted(features(row["texts"][0])), 1) for row in rows], labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=_MOST_LABELS)
    parser.add_argument("folder", type=Path, help="where examples.py wrote")
    args = parser.parse_args()
    features, target = (words.features, words.WEIGHTS) if args.model == "roles" else (assent.features, assent.WEIGHTS)
    (train, labels), (test, expected) = (
        _read(args.folder / f"{args.model}.{part}.jsonl", args.model, features) for part in ("train", "test")
    )
    vectorizer = DictVectorizer()
    # Every sentence has the start mark, which serves as the intercept.
    model = LogisticRegression(C=2, fit_intercept=False, class_weight="balanced", max_iter=300)
    model.fit(vectorizer.fit_transform(train), [each[0] for each in labels])
    columns = (model.coef_.T * 100).round().astype(int).tolist()
    weights = {
        feature: column
        for feature, column in zip(vectorizer.feature_names_, columns, strict=True)
        if max(map(abs, column)) >= _SMALLEST
    }
    saved = {args.model: model.classes_.tolist(), "weights": weights}
    saved |= {"general": sorted(general_terms())} if args.model == "stances" else {}
    target.write_text(json.dumps(saved, separators=(",", ":"), ensure_ascii=False) + "\n", encoding="utf-8")
    right = sum(
        label in allowed for label, allowed in zip(model.predict(vectorizer.transform(test)), expected, strict=True)
    )
    print(f"{len(weights)} features; {right} of {len(test)} held-back sentences right")


if __name__ == "__main__":
    main()
