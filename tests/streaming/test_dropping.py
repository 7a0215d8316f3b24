"""`drop_sentences`: a failing sentence is left out where the reply stands without it."""

import pytest
from streaming.typist import ChatNoMarzipan, follow, policy, typist

from hindgate.core.judging import Claim
from hindgate.core.text.markdown import units
from hindgate.policies.replies import dropping

DAYS, EXTRA = "A transfer takes 3 working days.", "We will send you marzipan."


@pytest.mark.parametrize("stream", [True, False])
def test_an_invented_extra_costs_no_second_draft_and_no_further_call(build, stream):
    model, judge = typist(f"{DAYS} It costs $4.50.\n\n{EXTRA}", size=500), ChatNoMarzipan()
    seen = follow(build(model, judge, policy(stream=stream, drop_sentences=True)))
    assert (seen.text, "marzipan" in seen.everything) == (f"{DAYS} It costs $4.50.", False)
    assert (len(model.calls), len(judge.calls)) == (1, 2 if stream else 1)


def test_by_default_the_model_revises(build):
    model = typist(f"{DAYS} {EXTRA}", DAYS)
    assert (follow(build(model, ChatNoMarzipan(), policy(stream=False))).text, len(model.calls)) == (DAYS, 2)


def shortened(draft, message="How long does it take?", role="commitment", problem="UNSUPPORTED"):
    """A sentence with marzipan fails, a question or an exclamation is talk, and any other is a sound rule."""
    claims = []
    for unit in units(draft):
        if "marzipan" in unit.text:
            claims.append(Claim(text=unit.text, kind="statement", role=role, score=0, problem=problem))
        elif unit.text.endswith(("?", "!")):
            kind = "question" if unit.text.endswith("?") else "courtesy"
            claims.append(Claim(text=unit.text, kind=kind, role="talk", score=1))
        else:
            claims.append(Claim(text=unit.text, kind="statement", role="rule", score=1))
    positions = dropping.droppable_positions(draft, claims, message)
    return dropping.without_sentences(draft, positions) if positions else None


@pytest.mark.parametrize(
    ("draft", "left"),
    [
        (f"{DAYS} {EXTRA}", DAYS),
        (f"{DAYS} {EXTRA} Goodbye!", f"{DAYS} Goodbye!"),
        (f"{DAYS}\n\n{EXTRA} Goodbye!", f"{DAYS}\n\nGoodbye!"),
        (f"{DAYS} {EXTRA} Enjoy the marzipan.", DAYS),
    ],
)
def test_what_is_left(draft, left):
    assert shortened(draft) == left


@pytest.mark.parametrize(
    ("draft", "options"),
    [
        (f"{EXTRA} {DAYS}", {}),
        (f"{DAYS} {EXTRA}", {"message": "How long does it take, and do I get marzipan?"}),
        (f"{DAYS} We will send $5 of marzipan.", {}),
        (f"{DAYS} That holds only for marzipan.", {"role": "rule"}),
        (f"{DAYS} Your marzipan is late.", {"role": "record"}),
        (f"{DAYS} I have sent marzipan.", {"role": "action", "problem": "ACTION_NOT_RUN"}),
        (f"{DAYS} {EXTRA}\n\nIt is wrapped in foil.", {}),
        (f"{DAYS} {EXTRA} Shall I do that?", {}),
        (f"{DAYS}\n1. Sign in.\n2. Ask for marzipan.", {"role": "advice"}),
    ],
    ids=["first", "asked for", "amount", "condition", "record", "action", "leaned on", "asked about", "step"],
)
def test_what_is_never_dropped(draft, options):
    assert shortened(draft, **options) is None
