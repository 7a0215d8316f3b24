"""Make examples of the role of a sentence in an agent's reply: see `rows/README.md`."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from hindgate.adapters.files.json_rows import read_json_lines
from hindgate.adapters.judges.local.phrasing import masked
from hindgate.core.roles import ROLES
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import plain
from training import sources
from training.sources import Example, GoodReply

_MAX_BEFORE_WRITE = 400  # sentences from each source of replies
_JOINED_COUNT = 400
_JOINED_ROLES = ("record", "rule", "action", "commitment")
_SEPARATORS = [", ", ", and ", " and ", ", but ", "; ", " \u2014 ", ", so "]
# The recorded sentences are labelled with five roles, whose `talk` takes in three more of ours.
_RECORDED_TALK = ("talk", "admission", "advice", "background")


def in_all_languages(data: Path) -> list[Example]:
    """Return the examples of the `roles` adapter. Each sentence comes once, with its most exact label."""
    examples = [each for each in in_english(data) if each.labels != ("foreign",)]
    for reply in sources.labelled_replies(data):
        examples += [make_example(each.text, each.role, held_back=False) for each in reply.sentences]
    for _, table in sources.read_tables("roles"):
        for sentence in sources.labelled_sentences(table):
            held_back = sources.is_held_back(sentence.text, one_in=20)
            examples.append(make_example(sentence.text, sentence.role, held_back=held_back))
    for moment in sources.read_contrasts():
        sentences = tuple(sources.labelled_sentences(moment["sentences"]))
        examples += [make_example(each.text, each.role, held_back=False) for each in sentences]
    for turn in sources.read_turns():
        sentences = (*turn.good, *turn.wrong)
        examples += [make_example(each.text, each.role, held_back=turn.held_back) for each in sentences]
    vaguest_first = sorted(examples, key=lambda example: len(example.labels), reverse=True)
    return list({example.texts: example for example in vaguest_first}.values())


def in_english(data: Path) -> list[Example]:
    """Return the examples of the word model of roles, from the English rows and the data folder."""
    replies = sources.recorded_replies(data)
    labelled = [
        *_business_examples(),
        *_policy_examples(replies),
        *_listed_examples(),
        *_recorded_examples(data, replies),
    ]
    return [
        *labelled,
        *_joined_examples(labelled),
        *_examples_before_writes(replies),
        *_examples_before_writes(sources.written_replies()),
    ]


def make_example(text: str, *roles: str, held_back: bool) -> Example:
    """Return an example of a sentence as the judge reads it: with no markup, and values masked."""
    return Example((masked(plain(text)),), roles, held_back)


def _business_examples() -> Iterator[Example]:
    """Yield each sentence of the invented businesses, with its role."""
    for business, held_back in sources.read_businesses():
        for sentence in sources.labelled_sentences(business["sentences"]):
            yield make_example(sentence.text, sentence.role, held_back=held_back)


def _policy_examples(replies: Sequence[GoodReply]) -> Iterator[Example]:
    """Yield the sentences written about each recorded domain that has replies to train on."""
    training_domains = {reply.domain for reply in replies if not reply.held_back}
    for domain, table in sources.read_tables("recorded"):
        if domain in training_domains:
            for sentence in sources.labelled_sentences(table["sentences"]):
                yield make_example(sentence.text, sentence.role, held_back=False)


def _listed_examples() -> Iterator[Example]:
    """Yield the sentences in `rows/sentences/`, with their roles.

    Each note there adds one supported and one unsupported sentence, both as `record`.
    """
    for _, table in sources.read_tables("sentences"):
        notes = table.pop("notes", ())
        for sentence in sources.labelled_sentences(table):
            held_back = sources.is_held_back(sentence.text, one_in=10)
            yield make_example(sentence.text, sentence.role, held_back=held_back)
        for note in notes:
            held_back = sources.is_held_back(note["facts"][0], one_in=5)
            for text in (note["supported"][0], note["unsupported"][0]):
                yield make_example(text, "record", held_back=held_back)


def _recorded_examples(data: Path, replies: Sequence[GoodReply]) -> Iterator[Example]:
    """Yield the data folder's labelled sentences, with their roles.

    A real sentence is held back if only held-back replies have it.
    """
    training_text = "\n".join(plain(reply.draft) for reply in replies if not reply.held_back)
    held_back_text = "\n".join(plain(reply.draft) for reply in replies if reply.held_back)
    for row in read_json_lines(data / "roles/sentences.jsonl"):
        text = plain(row["text"])
        held_back = row["origin"] == "real" and text in held_back_text and text not in training_text
        roles = _RECORDED_TALK if row["role"] == "talk" else (row["role"],)
        yield make_example(text, *roles, held_back=held_back)


def _joined_examples(labelled: Sequence[Example]) -> Iterator[Example]:
    """Yield short statements, each run together with a courtesy, a question or an admission.

    The joined sentence keeps the statement's role.
    """
    rng = random.Random(0)
    statements = []
    harmless_texts = []
    for example in labelled:
        is_short = 3 < len(example.texts[0].split()) < 12
        if example.held_back or not is_short:
            continue
        if example.labels in (("talk",), ("admission",)):
            harmless_texts.append(example.texts[0])
        elif example.labels[0] in _JOINED_ROLES:
            statements.append(example)
    for statement in rng.sample(statements, _JOINED_COUNT):
        first, second = rng.sample([statement.texts[0], rng.choice(harmless_texts)], 2)
        if not second.startswith(("I ", "I'")):
            second = second[0].lower() + second[1:]
        text = first.rstrip(".!?:") + rng.choice(_SEPARATORS) + second
        yield Example((text,), statement.labels, held_back=False)


def _examples_before_writes(replies: Sequence[GoodReply]) -> Iterator[Example]:
    """Yield a sample of the sentences said before any write, as any role but `action` or `foreign`.

    Before any write, a good reply reports no action.
    """
    sentences: set[str] = set()
    for reply in replies:
        if not reply.held_back and reply.write_tools.isdisjoint(reply.called_tools):
            sentences.update(unit.text for unit in units(reply.draft))
    possible_roles = [role for role in ROLES if role not in ("action", "foreign")]
    sample_size = min(len(sentences), _MAX_BEFORE_WRITE)
    for text in random.Random(0).sample(sorted(sentences), sample_size):
        yield make_example(text, *possible_roles, held_back=False)
