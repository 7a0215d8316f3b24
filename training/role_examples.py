"""Sentences with their roles."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from hindgate.adapters.files.json_rows import json_lines
from hindgate.adapters.judges.local.phrasing import masked
from hindgate.core.roles import ROLES
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import plain
from hindgate.policies.replies.narrow.reviewer import STATED
from training import sources
from training.sources import Example

_UNLABELLED, _JOINED = 400, 400
# The recorded sentences are labelled with five roles, whose `talk` takes in three more of ours.
_WIDER = {"talk": ("talk", "admission", "advice", "background")}


def _example(text: str, *labels: str, held_back: bool) -> Example:
    return Example((masked(plain(text)),), labels, held_back)


def _joined(examples: Sequence[Example]) -> Iterator[Example]:
    """A statement keeps its role when a courtesy, question or admission is run into it."""
    dice = random.Random(0)
    short = [each for each in examples if not each.held_back and 3 < len(each.texts[0].split()) < 12]
    harmless = [each.texts[0] for each in short if each.labels in (("talk",), ("admission",))]
    for stated in dice.sample([each for each in short if each.labels[0] in STATED[:4]], _JOINED):
        first, second = dice.sample([stated.texts[0], dice.choice(harmless)], 2)
        second = second if second.startswith(("I ", "I'")) else second[0].lower() + second[1:]
        joint = dice.choice([", ", ", and ", " and ", ", but ", "; ", " \u2014 ", ", so "])
        yield Example((first.rstrip(".!?:") + joint + second,), stated.labels, held_back=False)


def examples(data: Path, replies: Sequence[sources.Recorded]) -> list[Example]:
    labelled = list(_labelled(data, replies))
    return [*labelled, *_joined(labelled), *_early(replies), *_early(sources.written())]


def _labelled(data: Path, replies: Sequence[sources.Recorded]) -> Iterator[Example]:
    for business, back in sources.businesses():
        for text, role, _ in sources.labelled(business["sentences"]):
            yield _example(text, role, held_back=back)
    for name, table in sources.tables("recorded"):
        if any(reply.domain == name and not reply.held_back for reply in replies):
            yield from (_example(text, role, held_back=False) for text, role, _ in sources.labelled(table["sentences"]))
    for _, table in sources.tables("sentences"):
        notes = table.pop("notes", ())
        for text, role, _ in sources.labelled(table):
            yield _example(text, role, held_back=sources.held_back(text, 10))
        for note in notes:
            for text in (note["supported"][0], note["unsupported"][0]):
                yield _example(text, "record", held_back=sources.held_back(note["facts"][0], 5))

    usable, kept_back = ("\n".join(plain(r.draft) for r in replies if r.held_back == side) for side in (False, True))
    for row in json_lines(data / "roles/sentences.jsonl"):
        text = plain(row["text"])
        back = row["origin"] == "real" and text in kept_back and text not in usable
        yield _example(text, *_WIDER.get(row["role"], [row["role"]]), held_back=back)


def _early(replies: Sequence[sources.Recorded]) -> Iterator[Example]:
    """Before any write, a good reply reports no action."""
    early = {unit.text for r in replies if not r.held_back and r.writes.isdisjoint(r.tools) for unit in units(r.draft)}
    others = [role for role in ROLES if role not in ("action", "foreign")]
    for text in random.Random(0).sample(sorted(early), min(len(early), _UNLABELLED)):
        yield _example(text, *others, held_back=False)
