"""Train a low-rank adapter over a public model, on the examples that `examples.py` wrote.

Runs on a CPU, in an environment with `requirements.txt`, and imports nothing of hindgate's.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

Example = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """`first_layer` is the lowest layer that is trained. Those below it need no backward pass."""

    base: str
    labels: tuple[str, ...]
    first_layer: int
    rate: float
    batch: int
    rank: int = 16


RECIPES = {
    "roles": Recipe(
        "sentence-transformers/all-MiniLM-L12-v2",
        ("talk", "admission", "record", "rule", "action", "commitment", "advice", "background", "foreign"),
        first_layer=0,
        rate=1.5e-3,
        batch=32,
    ),
    "stances": Recipe(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ("agrees", "restates", "specifies", "objects", "aside"),
        first_layer=0,
        rate=1.5e-3,
        batch=32,
        rank=8,
    ),
    "lasting": Recipe(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ("lasting", "passing", "steers", "forget"),
        first_layer=4,
        rate=1.5e-3,
        batch=32,
        rank=8,
    ),
    "updates": Recipe(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        ("replaces", "adds", "conflicts"),
        first_layer=6,
        rate=8e-4,
        batch=16,
        rank=8,
    ),
    "checker": Recipe(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        ("entailment", "neutral", "contradiction"),
        first_layer=6,
        rate=5e-4,
        batch=16,
    ),
}


class LowRank(torch.nn.Module):
    """A frozen linear layer, plus the product of two thin matrices."""

    def __init__(self, frozen: torch.nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = torch.nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.up = torch.nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.frozen(x) + x @ self.down.T @ self.up.T


class Adapted:
    """The base model with its adapter. `trained` names each tensor as the model server reads it."""

    def __init__(self, recipe: Recipe, source: str) -> None:
        self.embedder = recipe.base.startswith("sentence-transformers/")
        loader = AutoModel if self.embedder else AutoModelForSequenceClassification
        self.model = loader.from_pretrained(source, dtype=torch.float32).requires_grad_(False).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        if self.embedder:
            self.model.classifier = torch.nn.Linear(self.model.config.hidden_size, len(recipe.labels))
        self.trained = dict(self.model.classifier.requires_grad_(True).named_parameters("classifier"))
        for name, module in list(self.model.named_modules()):
            layer = name.partition("encoder.layer.")[2].partition(".")[0]
            if isinstance(module, torch.nn.Linear) and layer and int(layer) >= recipe.first_layer:
                self.model.set_submodule(name, adapter := LowRank(module, recipe.rank))
                self.trained |= dict(adapter.named_parameters(f"{name}.weight", recurse=False))

    def logits(self, batch: list[Example]) -> torch.Tensor:
        sides = [list(side) for side in zip(*(example["texts"] for example in batch), strict=True)]
        inputs = self.tokenizer(*sides, padding=True, truncation=True, max_length=256, return_tensors="pt")
        output = self.model(**inputs)
        if not self.embedder:
            return output.logits
        mask = inputs["attention_mask"].unsqueeze(-1)
        return self.model.classifier((output.last_hidden_state * mask).sum(1) / mask.sum(1))


def batches(examples: list[Example], size: int, tokenizer: Any) -> Iterator[list[Example]]:
    """Shuffled batches of like length, since padding costs as much as text."""
    ordered = sorted(examples, key=lambda each: len(tokenizer(*each["texts"])["input_ids"]) + 5 * random.random())
    starts = list(range(0, len(ordered), size))
    random.shuffle(starts)
    return (ordered[start : start + size] for start in starts)


def loss_of(logits: torch.Tensor, batch: list[Example], labels: tuple[str, ...]) -> torch.Tensor:
    """An example lists every label that would be right, since some are known only in part."""
    allowed = torch.tensor([[label in example["labels"] for label in labels] for example in batch])
    chances = logits.log_softmax(-1)
    right = chances.masked_fill(~allowed, -torch.inf).logsumexp(-1)
    return -(right + 0.02 * chances.mean(-1)).mean()  # the second term keeps noisy labels from being learnt by heart


def main() -> None:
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
    adapted = Adapted(recipe, source)
    for name, tensor in load_file(args.start).items() if args.start else ():
        adapted.trained[name].data.copy_(tensor)
    examples = [json.loads(line) for line in args.examples.read_text(encoding="utf-8").splitlines()]
    steps = [batch for _ in range(args.epochs) for batch in batches(examples, recipe.batch, adapted.tokenizer)]
    optimizer = torch.optim.AdamW(adapted.trained.values(), recipe.rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 15, 1 - step / len(steps)))
    started, losses = time.monotonic(), []
    for step, batch in enumerate(steps, 1):
        loss = loss_of(adapted.logits(batch), batch, recipe.labels)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(adapted.trained.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 20 == 0:
            print(
                f"{step}/{len(steps)} loss {sum(losses[-20:]) / 20:.3f} {time.monotonic() - started:.0f} s", flush=True
            )
    about = {"base": recipe.base, "commit": Path(source).name, "labels": json.dumps(recipe.labels)}
    save_file({name: tensor.detach().half() for name, tensor in adapted.trained.items()}, args.output, about)


if __name__ == "__main__":
    main()
