"""Fit the word judge's linear model on the role examples, and print its accuracy on those held back."""

import argparse
import json
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from hindgate.adapters.judges.words import WEIGHTS, features
from training.sources import json_lines

_SMALLEST = 8  # in hundredths: a feature whose weights are all smaller is dropped


def _read(path: Path) -> tuple[list[dict[str, int]], list[list[str]]]:
    """A judge of the user's own may read any language, so a foreign sentence is a `record`, and is put to it."""
    rows = [row for row in json_lines(path) if len(row["labels"]) < 5]
    labels = [["record"] if row["labels"] == ["foreign"] else row["labels"] for row in rows]
    return [dict.fromkeys(sorted(features(row["texts"][0])), 1) for row in rows], labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where examples.py wrote")
    folder = parser.parse_args().folder
    (train, labels), (test, expected) = (_read(folder / f"roles.{part}.jsonl") for part in ("train", "test"))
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
    saved = {"roles": model.classes_.tolist(), "weights": weights}
    WEIGHTS.write_text(json.dumps(saved, separators=(",", ":")) + "\n", encoding="utf-8")
    right = sum(
        role in allowed for role, allowed in zip(model.predict(vectorizer.transform(test)), expected, strict=True)
    )
    print(f"{len(weights)} features; {right} of {len(test)} held-back sentences right")


if __name__ == "__main__":
    main()
