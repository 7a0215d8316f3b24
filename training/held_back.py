"""Score the shipped multilingual adapters on their held-back examples, and choose the checker's `PRIOR_LOG_ODDS`."""

import argparse
import math
from pathlib import Path

from hindgate.adapters.files.json_rows import read_json_lines
from hindgate.adapters.judges.local.model_client import Job
from training.examples import model_client

# A reply has two or three statements to check, so this withholds about one good reply in eight.
_MOST_GOOD_WITHHELD = 0.05
_CHECKED_ROLES = {"record", "rule", "action", "commitment"}

Scored = tuple[str, dict[str, float]]
"""An example's label, and the model's logit for each label."""


def _score(job: Job, folder: Path) -> list[Scored]:
    """Return each held-back example of the job's model in the folder, scored."""
    examples = read_json_lines(folder / f"{job}.test.jsonl")
    results = model_client().results(job, [tuple(example["texts"]) for example in examples])
    return [(example["labels"][0], results[tuple(example["texts"])][0]) for example in examples]


def _report_roles(scored: list[Scored]) -> None:
    """Print how often the likeliest role is right, and how often it rightly says whether to check."""
    pairs = [(label, max(logits, key=logits.__getitem__)) for label, logits in scored]
    right = sum(label == role for label, role in pairs)
    right_to_check = sum((label in _CHECKED_ROLES) == (role in _CHECKED_ROLES) for label, role in pairs)
    print(f"Of {len(pairs)} sentences, {right} get their role, and {right_to_check} are rightly checked or not.")


def _log_odds_of_support(logits: dict[str, float]) -> float:
    return logits["entailment"] - math.log(math.exp(logits["neutral"]) + math.exp(logits["contradiction"]))


def _report_checker(scored: list[Scored]) -> None:
    """Print the least prior that withholds few enough good statements, and what it then catches."""
    good = sorted(_log_odds_of_support(logits) for label, logits in scored if label == "entailment")
    wrong = [_log_odds_of_support(logits) for label, logits in scored if label != "entailment"]
    prior = math.ceil(-good[int(len(good) * _MOST_GOOD_WITHHELD)] * 10) / 10
    withheld = sum(log_odds + prior < 0 for log_odds in good)
    caught = sum(log_odds + prior < 0 for log_odds in wrong)
    print(f"PRIOR_LOG_ODDS = {prior} withholds {withheld} of {len(good)} good, and {caught} of {len(wrong)} wrong.")


def main() -> None:
    """Print the scores for the folder of examples that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the folder that `training.examples` wrote")
    folder = parser.parse_args().examples
    _report_roles(_score("multilingual_roles", folder))
    _report_checker(_score("multilingual_checker", folder))


if __name__ == "__main__":
    main()
