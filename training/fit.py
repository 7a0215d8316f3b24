"""Train a low-rank adapter over a public model, on the examples that `examples.py` wrote.

Runs on a CPU, in an environment with `requirements.txt`, and imports nothing of hindgate's.
"""

import argparse
import json
import random
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

Example = dict[str, Any]
"""A line that `examples.py` wrote: `texts`, and every one of the `labels` that would be right."""

_MAX_TOKENS = 256
_LENGTH_JITTER = 5  # Tokens of noise in the sort by length, so that each epoch has other batches.
_SMOOTHING = 0.02
_WARMUP_STEPS = 15
_STEPS_PER_REPORT = 20


@dataclass(frozen=True)
class Recipe:
    """How one adapter is trained.

    Attributes:
        base: The public model's name on Hugging Face.
        first_layer: The lowest layer that is trained. Those below it need no backward pass.
        rank: The inner size of each pair of thin matrices.
    """

    base: str
    labels: tuple[str, ...]
    first_layer: int
    learning_rate: float
    batch_size: int
    rank: int = 16


RECIPES = {
    "roles": Recipe(
        "sentence-transformers/all-MiniLM-L12-v2",
        ("talk", "admission", "record", "rule", "action", "commitment", "advice", "background", "foreign"),
        first_layer=0,
        learning_rate=1.5e-3,
        batch_size=32,
    ),
    "multilingual_roles": Recipe(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ("talk", "admission", "record", "rule", "action", "commitment", "advice", "background"),
        first_layer=2,
        learning_rate=1.5e-3,
        batch_size=32,
        rank=8,
    ),
    "multilingual_checker": Recipe(
        "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
        ("entailment", "neutral", "contradiction"),
        first_layer=6,
        learning_rate=5e-4,
        batch_size=16,
    ),
    "stances": Recipe(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ("agrees", "restates", "specifies", "objects", "aside"),
        first_layer=0,
        learning_rate=1.5e-3,
        batch_size=32,
        rank=8,
    ),
    "lasting": Recipe(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ("lasting", "passing", "steers", "forget"),
        first_layer=4,
        learning_rate=1.5e-3,
        batch_size=32,
        rank=8,
    ),
    "updates": Recipe(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        ("replaces", "adds", "conflicts"),
        first_layer=6,
        learning_rate=8e-4,
        batch_size=16,
        rank=8,
    ),
    "checker": Recipe(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        ("entailment", "neutral", "contradiction"),
        first_layer=6,
        learning_rate=5e-4,
        batch_size=16,
    ),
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
        self.is_embedder = recipe.base.startswith("sentence-transformers/")
        loader = AutoModel if self.is_embedder else AutoModelForSequenceClassification
        self.model = loader.from_pretrained(source, dtype=torch.float32).requires_grad_(False).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        if self.is_embedder:
            self.model.classifier = torch.nn.Linear(self.model.config.hidden_size, len(recipe.labels))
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


def main() -> None:
    """Train the adapter that the command line names, and save it as a safetensors file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("examples", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--start", type=Path, help="an adapter to carry on from")
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    recipe = RECIPES[args.model]
    source = snapshot_download(recipe.base, allow_patterns=["config.json", "model*.safetensors", "tokenizer*.json"])
    model = AdaptedModel(recipe, source)
    if args.start:
        for name, tensor in load_file(args.start).items():
            model.trained[name].data.copy_(tensor)
    examples = [json.loads(line) for line in args.examples.read_text(encoding="utf-8").splitlines()]
    batches = []
    for _ in range(args.epochs):
        batches += make_batches(examples, recipe.batch_size, model.tokenizer)
    train(model, recipe, batches)

    tensors = {name: tensor.detach().half() for name, tensor in model.trained.items()}
    metadata = {"base": recipe.base, "commit": Path(source).name, "labels": json.dumps(recipe.labels)}
    save_file(tensors, args.output, metadata)


if __name__ == "__main__":
    main()
