"""Fit the word judge's linear models, and print their accuracy on the examples that are held back."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from hindgate.adapters.judges.words import consent, judge, learning, non_answers
from training.sources import Example

_MIN_WEIGHT = 8  # in hundredths: a feature whose weights are all smaller is dropped
_MAX_LABELS = 4  # an example that allows more says too little


@dataclass(frozen=True)
class Recipe:
    """How one linear model is fitted.

    Attributes:
        weights_file: The shipped file that the model is written to.
        features: Gives the features of a sentence, as the judge finds them.
        options: Arguments for `LogisticRegression`.
    """

    weights_file: Path
    features: Callable[[str], set[str]]
    options: dict[str, Any]


RECIPES = {
    "roles": Recipe(judge.WEIGHTS, judge.features, {"C": 2, "class_weight": "balanced"}),
    "stances": Recipe(consent.WEIGHTS, consent.features, {"C": 8}),
    "non_answers": Recipe(non_answers.WEIGHTS, non_answers.features, {"C": 8}),
    "lasting": Recipe(learning.WEIGHTS, consent.features, {"C": 8, "class_weight": "balanced"}),
}


def _as_rows(
    examples: Iterable[Example], features: Callable[[str], set[str]]
) -> tuple[list[dict[str, int]], list[list[str]]]:
    """Return two lists for the examples: each one's `{feature: 1}`, and its right labels.

    An example that allows more than `_MAX_LABELS` labels is left out.
    """
    feature_rows = []
    label_lists = []
    for example in examples:
        labels = list(example.labels)
        if len(labels) > _MAX_LABELS:
            continue
        # A judge of the user's own may read any language. As a `record`, the sentence is put to it.
        if labels == ["foreign"]:
            labels = ["record"]
        feature_rows.append(dict.fromkeys(sorted(features(example.texts[0])), 1))
        label_lists.append(labels)
    return feature_rows, label_lists


def _choose_labels(model: Any, inputs: Any, label_lists: list[list[str]]) -> list[str]:
    """Return one label for each example: the likeliest of those that it allows.

    To tell which that is, the model is first fitted to the examples that allow only one.
    """
    certain_rows = [row for row, labels in enumerate(label_lists) if len(labels) == 1]
    model.fit(inputs[certain_rows], [label_lists[row][0] for row in certain_rows])
    chosen_labels = []
    for labels, chances in zip(label_lists, model.predict_proba(inputs), strict=True):
        chance_by_label = dict(zip(model.classes_, chances, strict=True))
        chosen_labels.append(max(labels, key=chance_by_label.__getitem__))
    return chosen_labels


def _round_weights(model: Any, feature_names: list[str]) -> dict[str, list[int]]:
    """Return each feature's weight for each label, in hundredths, leaving out the weak features."""
    rounded = (model.coef_.T * 100).round().astype(int).tolist()
    weights_by_feature = {}
    for feature, weights in zip(feature_names, rounded, strict=True):
        if max(map(abs, weights)) >= _MIN_WEIGHT:
            weights_by_feature[feature] = weights
    return weights_by_feature


def fit(name: str, examples: Sequence[Example], extra: dict[str, Any]) -> None:
    """Fit the model of this name, replace its shipped file, and print its score. `extra` is saved with it."""
    recipe = RECIPES[name]
    train_rows, train_labels = _as_rows((each for each in examples if not each.held_back), recipe.features)
    test_rows, test_labels = _as_rows((each for each in examples if each.held_back), recipe.features)

    vectorizer = DictVectorizer()
    # Every sentence has the start mark, which serves as the intercept.
    model = LogisticRegression(fit_intercept=False, max_iter=500, **recipe.options)
    inputs = vectorizer.fit_transform(train_rows)
    first_labels = [labels[0] for labels in train_labels]
    targets = first_labels if name == "roles" else _choose_labels(model, inputs, train_labels)
    model.fit(inputs, targets)

    weights = _round_weights(model, vectorizer.feature_names_)
    content = {name: model.classes_.tolist(), "weights": weights, **extra}
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    recipe.weights_file.write_text(text + "\n", encoding="utf-8")

    predictions = model.predict(vectorizer.transform(test_rows))
    right_count = sum(label in labels for label, labels in zip(predictions, test_labels, strict=True))
    print(f"{name}: {len(weights)} features; {right_count} of {len(test_rows)} held-back sentences right")
