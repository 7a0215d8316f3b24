"""Write the examples for one model: NAME.train.jsonl, and NAME.test.jsonl with those that are held back."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from hindgate.adapters.judges.local.model_client import LocalModels, ModelClient
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings
from training import (
    checker_examples,
    lasting_examples,
    multilingual_examples,
    non_answer_examples,
    role_examples,
    sources,
    stance_examples,
    update_examples,
)
from training.sources import Example, GoodReply

_MODELS = [
    "roles", "checker", "multilingual_roles", "multilingual_checker", "stances", "non_answers", "lasting", "updates",
]  # fmt: skip


def model_client() -> ModelClient:
    """Start the model server, and return a client of it. A model is downloaded when it is first used."""
    services = providers.services(Settings.load())
    server = services.models([])

    def fetch(name: str) -> None:
        services.models([name])

    return ModelClient(server.url, server.key, LocalModels(), timeout=600, fetch=fetch)


def _make_checker_examples(replies: Sequence[GoodReply]) -> list[Example]:
    """Return the checker's examples, from the rows and the replies.

    Train the roles adapter first, since a recorded sentence's role decides which premise it gets.
    """
    maker = checker_examples.ExampleMaker(model_client())
    return [
        *maker.from_businesses(),
        *maker.from_policies(replies),
        *maker.from_replies(sources.written_replies()),
        *maker.from_replies(replies),
    ]


def _make_examples(model: str, data: Path, held_back_domain: str | None) -> list[Example]:
    """Return a model's examples. Only the roles and the checker can hold back a domain."""
    if model == "stances":
        return stance_examples.examples(data)
    if model == "non_answers":
        return non_answer_examples.examples(data)
    if model == "lasting":
        return lasting_examples.examples(data)
    if model == "updates":
        return update_examples.examples()
    replies = sources.recorded_replies(data, held_back_domain)
    if model == "roles":
        return role_examples.examples(data, replies)
    if model == "multilingual_roles":
        return multilingual_examples.roles(data, replies)
    if model == "multilingual_checker":
        return multilingual_examples.CheckerExamples(model_client()).make(replies)
    return _make_checker_examples(replies)


def main() -> None:
    """Write the training and test examples of the model that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=_MODELS)
    parser.add_argument("--data", type=Path, required=True, help="holds conversations/ and roles/")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--without", metavar="DOMAIN", help="hold back a whole recorded domain, to test on it")
    args = parser.parse_args()
    examples = _make_examples(args.model, args.data, args.without)
    args.output.mkdir(parents=True, exist_ok=True)
    if args.model == "stances":
        general_terms = sorted(stance_examples.general_terms(args.data))
        (args.output / "general.json").write_text(json.dumps(general_terms))
    for part, held_back in (("train", False), ("test", True)):
        part_examples = [example for example in examples if example.held_back == held_back]
        lines = [json.dumps(asdict(example)) + "\n" for example in part_examples]
        (args.output / f"{args.model}.{part}.jsonl").write_text("".join(lines), encoding="utf-8")
        print(f"{part}: {len(lines)} examples")


if __name__ == "__main__":
    main()
