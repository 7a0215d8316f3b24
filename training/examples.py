"""Write the examples for one model: NAME.train.jsonl, and NAME.test.jsonl with those that are held back."""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from hindgate.adapters.judges.local.model_client import LocalModels, ModelClient
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings
from training import (
    checker_examples,
    lasting_examples,
    non_answer_examples,
    role_examples,
    sources,
    stance_examples,
    update_examples,
)


def _for_checker(replies: Sequence[sources.Recorded]) -> Iterable[sources.Example]:
    """Needs the roles adapter in its place, since a recorded sentence's role decides which premise it gets."""
    models = LocalModels()
    server = providers.services(Settings.load()).models([models.roles, models.embedder, models.nli])
    maker = checker_examples.Maker(ModelClient(server.url, server.key, models, timeout=600))
    written = [*maker.businesses(), *maker.about_policies(replies), *maker.conversations(sources.written())]
    return [*written, *maker.conversations(replies)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["roles", "checker", "stances", "non_answers", "lasting", "updates"])
    parser.add_argument("--data", type=Path, required=True, help="holds conversations/ and roles/")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--without", metavar="DOMAIN", help="hold back a whole recorded domain, to test on it")
    args = parser.parse_args()
    if args.model == "stances":
        examples = stance_examples.examples(args.data)
    elif args.model == "non_answers":
        examples = non_answer_examples.examples(args.data)
    elif args.model == "lasting":
        examples = lasting_examples.examples(args.data)
    elif args.model == "updates":
        examples = update_examples.examples()
    else:
        replies = sources.recorded(args.data, args.without)
        examples = list(role_examples.examples(args.data, replies) if args.model == "roles" else _for_checker(replies))
    args.output.mkdir(parents=True, exist_ok=True)
    if args.model == "stances":
        (args.output / "general.json").write_text(json.dumps(sorted(stance_examples.general_terms(args.data))))
    for part, back in (("train", False), ("test", True)):
        lines = [json.dumps(asdict(example)) + "\n" for example in examples if example.held_back == back]
        (args.output / f"{args.model}.{part}.jsonl").write_text("".join(lines), encoding="utf-8")
        print(f"{part}: {len(lines)} examples")


if __name__ == "__main__":
    main()
