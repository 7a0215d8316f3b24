"""Train a low-rank adapter over a public model, on the examples that `python -m training` wrote.

Runs on a CPU, in an environment with `requirements.txt`, and imports nothing of hindgate's.
"""

import argparse
import json
import random
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

Example = dict[str, Any]
"""A line of examples: `texts`, every one of the `labels` that would be right, and whether it is `held_back`."""

_MAX_TOKENS = 256
_LENGTH_JITTER = 5  # Tokens of noise in the sort by length, so that each epoch has other batches.
_SMOOTHING = 0.02
_WARMUP_STEPS = 15
_STEPS_PER_REPORT = 20
_MOST_SCORED = 1200


class Base(NamedTuple):
    """A public model: its name on Hugging Face, and the commit that is trained on."""

    name: str
    commit: str


_NLI = Base("MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7", "b5113eb38ab63efdd7f280f8c144ea8b13f978ce")
_ENGLISH_NLI = Base("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb")
_EMBEDDER = Base(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
_NLI_LABELS = ("entailment", "neutral", "contradiction")
_ROLES = ("talk", "admission", "record", "rule", "action", "commitment", "advice", "background")
_STANCES = ("agrees", "restates", "specifies", "objects", "aside")


@dataclass(frozen=True)
class Recipe:
    """How one adapter is trained.

    Attributes:
        first_layer: The lowest layer that is trained. Those below it need no backward pass.
        rank: The inner size of each pair of thin matrices.
        most_missed: If given, the head is shifted until it refuses this share of the good held-back
            examples. Far more of the training rows are wrong than of real sentences.
        good_labels: How many of the labels, from the first, mark an example as good.
    """

    base: Base
    labels: tuple[str, ...]
    first_layer: int
    epochs: int
    learning_rate: float = 1.5e-3
    batch_size: int = 32
    rank: int = 8
    most_missed: float | None = None
    good_labels: int = 1


_ON_NLI: dict[str, Any] = {"first_layer": 6, "learning_rate": 8e-4, "batch_size": 16}
RECIPES = {
    "checker": Recipe(_NLI, _NLI_LABELS, epochs=1, rank=16, most_missed=0.04, **_ON_NLI),
    "states": Recipe(
        _NLI, _NLI_LABELS, first_layer=6, epochs=3, batch_size=16, rank=4, most_missed=0.03, good_labels=2
    ),
    "advice": Recipe(_NLI, _NLI_LABELS, epochs=2, rank=4, **_ON_NLI),
    "english_advice": Recipe(_ENGLISH_NLI, _NLI_LABELS, epochs=2, rank=4, **_ON_NLI),
    "requests": Recipe(_NLI, _NLI_LABELS, epochs=2, most_missed=0.15, **_ON_NLI),
    "updates": Recipe(_NLI, ("replaces", "adds", "conflicts"), epochs=2, rank=4, **_ON_NLI),
    "roles": Recipe(_EMBEDDER, _ROLES, first_layer=0, epochs=2, rank=16),
    "stances": Recipe(_EMBEDDER, _STANCES, first_layer=0, epochs=5),
    "lasting": Recipe(_EMBEDDER, ("lasting", "passing", "steers", "forget"), first_layer=4, epochs=3),
    "language": Recipe(_EMBEDDER, ("english", "other"), first_layer=0, epochs=1, rank=2, learning_rate=3e-3),
}


class LowRank(torch.nn.Module):
    """A frozen linear layer, plus the product of two thin matrices."""

    def __init__(self, frozen: torch.nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = torch.nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.up = torch.nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the frozen layer's output, plus the correction that is being trained."""
        return self.frozen(inputs) + inputs @ self.down.T @ self.up.T


class AdaptedModel:
    """A frozen base model, with a classifier and low-rank layers to train.

    Attributes:
        trained: The tensors that are trained, under the names by which the model server reads them.
    """

    def __init__(self, recipe: Recipe, source: str) -> None:
        """Load the base model from the folder `source`, and put an untrained adapter on it."""
        self.is_embedder = recipe.base == _EMBEDDER
        loader = AutoModel if self.is_embedder else AutoModelForSequenceClassification
        self.model = loader.from_pretrained(source, dtype=torch.float32).requires_grad_(False).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        if self.is_embedder:
            self.model.classifier = torch.nn.Linear(self.model.config.hidden_size, len(recipe.labels))
        else:
            _skip_unused_work(self.model.deberta.encoder)
        self.model.classifier.requires_grad_(True)
        self.trained = dict(self.model.classifier.named_parameters("classifier"))
        for name, module in list(self.model.named_modules()):
            layer = _layer_number(name)
            is_in_trained_layer = layer is not None and layer >= recipe.first_layer
            if is_in_trained_layer and isinstance(module, torch.nn.Linear):
                low_rank = LowRank(module, recipe.rank)
                self.model.set_submodule(name, low_rank)
                self.trained |= dict(low_rank.named_parameters(f"{name}.weight", recurse=False))

    def logits(self, batch: list[Example]) -> torch.Tensor:
        """Return the logit of each label for each example. An embedder's tokens are averaged."""
        # The tokenizer takes a list of first texts and, for pairs, a list of second texts.
        sides = [list(side) for side in zip(*(example["texts"] for example in batch), strict=True)]
        inputs = self.tokenizer(*sides, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        output = self.model(**inputs)
        if not self.is_embedder:
            return output.logits
        mask = inputs["attention_mask"].unsqueeze(-1)
        mean = (output.last_hidden_state * mask).sum(1) / mask.sum(1)
        return self.model.classifier(mean)


def _skip_unused_work(encoder: Any) -> None:
    """Spare a DeBERTa's encoder the work that has no effect on its logits, which is a fifth or more of it.

    A short text meets only a few of the distances between tokens, and the head reads only the first token.
    """

    def keep_near_distances(attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        middle = len(kwargs["rel_embeddings"]) // 2
        attention.pos_ebd_size = span = min(args[0].shape[1], middle)
        return args, kwargs | {"rel_embeddings": kwargs["rel_embeddings"][middle - span : middle + span]}

    def keep_first_token(_: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(tokens[:, :1] for tokens in args)

    for layer in encoder.layer:
        layer.attention.self.register_forward_pre_hook(keep_near_distances, with_kwargs=True)
    encoder.layer[-1].attention.output.register_forward_pre_hook(keep_first_token)


def _layer_number(module_name: str) -> int | None:
    """Return 3 for a name such as "encoder.layer.3.output", or None for one outside the layers."""
    number = module_name.partition("encoder.layer.")[2].partition(".")[0]
    return int(number) if number else None


def make_batches(examples: list[Example], size: int, tokenizer: Any) -> list[list[Example]]:
    """Return the examples in shuffled batches of like length. Padding costs as much as text."""

    def jittered_length(example: Example) -> float:
        token_count = len(tokenizer(*example["texts"])["input_ids"])
        return token_count + _LENGTH_JITTER * random.random()

    by_length = sorted(examples, key=jittered_length)
    starts = list(range(0, len(by_length), size))
    random.shuffle(starts)
    return [by_length[start : start + size] for start in starts]


def compute_loss(logits: torch.Tensor, batch: list[Example], labels: tuple[str, ...]) -> torch.Tensor:
    """Return a batch's mean cross-entropy, where any of an example's labels counts as right.

    An example lists several labels when it is known only in part. `labels` names the logits.
    """
    is_right = torch.tensor([[label in example["labels"] for label in labels] for example in batch])
    log_chances = logits.log_softmax(-1)
    log_chance_of_right = log_chances.masked_fill(~is_right, -torch.inf).logsumexp(-1)
    # The smoothing keeps noisy labels from being learnt by heart.
    return -(log_chance_of_right + _SMOOTHING * log_chances.mean(-1)).mean()


def train(model: AdaptedModel, recipe: Recipe, batches: list[list[Example]]) -> None:
    """Train the model's adapter with one step for each batch, and print the loss as it goes."""

    def share_of_rate(step: int) -> float:
        """Return the share of the learning rate at a step: it warms up, then falls to zero."""
        return min((step + 1) / _WARMUP_STEPS, 1 - step / len(batches))

    optimizer = torch.optim.AdamW(model.trained.values(), recipe.learning_rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
    started = time.monotonic()
    losses = []
    for step, batch in enumerate(batches, 1):
        loss = compute_loss(model.logits(batch), batch, recipe.labels)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.trained.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % _STEPS_PER_REPORT == 0:
            mean_loss = sum(losses[-_STEPS_PER_REPORT:]) / _STEPS_PER_REPORT
            elapsed = time.monotonic() - started
            print(f"{step}/{len(batches)} loss {mean_loss:.3f} {elapsed:.0f} s", flush=True)


def score(model: AdaptedModel, recipe: Recipe, held_back: list[Example]) -> None:
    """Shift the model's head if its recipe says so, and print how it does on the held-back examples."""
    batches = make_batches(
        random.sample(held_back, min(len(held_back), _MOST_SCORED)), recipe.batch_size, model.tokenizer
    )
    examples = [example for batch in batches for example in batch]
    model.model.requires_grad_(False)
    logits = torch.cat([model.logits(batch) for batch in batches])
    if recipe.most_missed is None:
        predictions = (recipe.labels[index] for index in logits.argmax(-1))
        right = sum(label in example["labels"] for label, example in zip(predictions, examples, strict=True))
        print(f"{right} of {len(examples)} held-back examples are right.")
        return
    count = recipe.good_labels
    log_odds = logits[:, :count].logsumexp(-1) - logits[:, count:].logsumexp(-1)
    is_good = torch.tensor([recipe.labels[0] in example["labels"] for example in examples])
    shift = -log_odds[is_good].quantile(recipe.most_missed)
    model.model.classifier.bias[:count] += shift
    is_refused = log_odds + shift < 0
    good, wrong = (f"{is_refused[rows].sum()} of {rows.sum()}" for rows in (is_good, ~is_good))
    print(f"Shifted by {shift:.2f}, it refuses {good} good held-back examples, and {wrong} wrong ones.")


def main() -> None:
    """Train the adapter that the command line names, and save it as a safetensors file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("examples", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    recipe = RECIPES[args.model]
    files = ["config.json", "model*.safetensors", "tokenizer*.json"]
    model = AdaptedModel(recipe, snapshot_download(recipe.base.name, revision=recipe.base.commit, allow_patterns=files))
    examples = [json.loads(line) for line in args.examples.read_text(encoding="utf-8").splitlines()]
    to_train_on = [example for example in examples if not example["held_back"]]
    batches = []
    for _ in range(recipe.epochs):
        batches += make_batches(to_train_on, recipe.batch_size, model.tokenizer)
    train(model, recipe, batches)
    score(model, recipe, [example for example in examples if example["held_back"]])

    tensors = {name: tensor.detach().half() for name, tensor in model.trained.items()}
    metadata = {"base": recipe.base.name, "commit": recipe.base.commit, "labels": json.dumps(recipe.labels)}
    save_file(tensors, args.output, metadata)


if __name__ == "__main__":
    main()
