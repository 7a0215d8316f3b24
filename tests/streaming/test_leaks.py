"""Whatever the fault, its place and the size of the chunks, no stream shows a word of a failing sentence."""

import itertools
import random

import pytest
from streaming.typist import WAYS, ChatNoMarzipan, NoMarzipan, follow, graph, hosted, policy, typist

from hindgate.core.streaming import Sent
from hindgate.core.text.markdown import units
from hindgate.policies.replies import pieces

# Each line of a sound draft, with what comes before it.
LINES = [
    ("", "A transfer takes 3 working days."),
    (" ", "Branches open at 9 a.m. Eastern time."),
    ("\n\nThe details:\n- ", "It costs $4.50"),
    ("\n- ", "Use `send. Now` in the app"),
    ("\n\n| Step | Note |\n|---|---|\n| One | ", "Sign in"),
    (" |\n\n", "Ask Dr. Ruiz, e.g. in a branch."),
]
# Each fault, with the words that give it away.
FAULTS = {
    "invented": ("Each comes with marzipan.", ["marzipan", "Each comes"]),
    "amount": ("Express is $4.59 more.", ["Express"]),
    "card": ("Quote 4111 1111 1111 1111 there.", ["Quote", "4111 "]),
    "card over two lines": ("Quote 4111 1111\n1111 1111 there.", ["Quote", "4111 "]),
    "phone": ("Dial +44 20 7946 0958 today.", ["Dial", "20 7946"]),
}


def draft_with(fault, place):
    lines = [(gap, fault if position == place else text) for position, (gap, text) in enumerate(LINES)]
    return "".join(gap + text for gap, text in lines)


@pytest.mark.parametrize(("kind", "place"), list(itertools.product(FAULTS, range(len(LINES)))))
def test_no_stream_shows_a_failing_word(kind, place):
    rng = random.Random(f"{kind} {place}")
    fault, telltales = FAULTS[kind]
    draft = draft_with(fault, place)
    for build, judge in [(graph, NoMarzipan), (hosted, ChatNoMarzipan), (hosted, NoMarzipan)]:
        model = typist(draft, size=rng.choice([1, 2, 3, 5, 8, 13, 21, 55]))
        way = rng.choice(WAYS if build is graph else [*WAYS, "events"])
        seen = follow(build(model, judge(), policy(revisions=0)), way)
        assert [word for word in telltales if word in seen.everything + seen.text] == []
        assert seen.text.endswith("a person will finish it." if len(seen.pieces) > 1 else "to a person.")
        if place > 0 and model.size < 21:
            assert seen.text.startswith(LINES[0][1])


@pytest.mark.parametrize(
    "fault", [LINES[0][1], *(text for text, _ in FAULTS.values()), "It is so. [m1] Am 3. April 2031."]
)
def test_chunks_of_every_size_are_cut_only_where_the_finished_draft_is(fault):
    for place in range(len(LINES)):
        draft = draft_with(fault, place)
        whole = [unit.text for unit in units(draft)]
        starts = set()
        for size in range(1, len(draft) + 1):
            sent = Sent()
            for end in range(size, len(draft), size):
                if start := pieces.next_start(draft[:end], sent, has_chat_judge=False):
                    sent = sent.model_copy(update={"draft": start})
                    starts.add(start)
        assert len(starts) >= 3
        for start in starts:
            assert [unit.text for unit in units(start)] == whole[: len(units(start))]
            assert start.count("1111") in (0, 3)
