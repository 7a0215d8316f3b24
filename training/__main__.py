"""Train the local judge's adapters and the word models, and replace the shipped files. `make train` runs this."""

import argparse
import json
import subprocess
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from hindgate.adapters.judges.local.model_client import LocalModels, ModelClient
from hindgate.adapters.judges.local.nearness import Embed
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings
from training import (
    advice_examples,
    checker_examples,
    language_examples,
    lasting_examples,
    non_answer_examples,
    request_examples,
    role_examples,
    stance_examples,
    state_examples,
    update_examples,
    word_models,
)
from training.sources import Example

_FIT = Path(__file__).with_name("fit.py")
_TRAINED = Path(__file__).parent.with_name("adapters") / "local_models" / "trained"


def embedder() -> Embed:
    """Start the model server, and return its embedder, with which the judge's own code chooses evidence."""
    models = LocalModels()
    server = providers.services(Settings.load()).models([models.embedder])
    return ModelClient(server.url, server.key, models, timeout=600).embed


ADAPTERS: dict[str, Callable[[Path], list[Example]]] = {
    "checker": lambda data: checker_examples.CheckerExamples(embedder()).make(data),
    "roles": role_examples.in_all_languages,
    "advice": lambda _: advice_examples.examples("advice", "advice/other_languages"),
    "english_advice": lambda _: advice_examples.examples("advice"),
    "requests": lambda data: request_examples.examples(data, embedder()),
    "updates": lambda _: update_examples.examples(),
    "language": lambda _: language_examples.examples(),
    "lasting": lasting_examples.examples,
    "stances": stance_examples.examples,
    "states": lambda data: state_examples.examples(data, embedder()),
}
"""For each adapter, what makes its examples from the data folder."""

WORD_MODELS: dict[str, Callable[[Path], list[Example]]] = {
    "roles": role_examples.in_english,
    "stances": stance_examples.examples,
    "non_answers": non_answer_examples.examples,
    "lasting": lasting_examples.examples,
}


def train_adapter(name: str, data: Path, fit_python: Path, folder: Path) -> None:
    """Write an adapter's examples to the folder, and have `fit.py` train it with the Python that has PyTorch."""
    path = folder / f"{name}.jsonl"
    lines = [json.dumps(asdict(example)) + "\n" for example in ADAPTERS[name](data)]
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), encoding="utf-8")
    subprocess.run([fit_python, _FIT, name, path, _TRAINED / f"{name}.safetensors"], check=True)


def main() -> None:
    """Train the models that the command line names, or all of them."""
    names = [*ADAPTERS, "words"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds conversations/ and roles/")
    parser.add_argument("--fit-python", type=Path, required=True, help="a Python with training/requirements.txt")
    parser.add_argument("--examples", type=Path, default=Path("runs/examples"), help="where the examples are kept")
    args = parser.parse_args()
    for name in args.only:
        print(f"== {name}", flush=True)
        if name in ADAPTERS:
            train_adapter(name, args.data, args.fit_python, args.examples)
            continue
        for model, make_examples in WORD_MODELS.items():
            extra = {"general": sorted(stance_examples.general_terms(args.data))} if model == "stances" else {}
            word_models.fit(model, make_examples(args.data), extra)


if __name__ == "__main__":
    main()
