"""Shared knowledge, and banks that other programs write."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from hindsight_client import Hindsight

from hindgate.core import Fact, InputError, Note, NotFoundError, ProviderError, Scope
from hindgate.core.knowledge import EDITIONS
from hindgate.graph import HindsightMemory, ScriptedJudge, ScriptedMemory
from hindgate.graph.compiled import parts_of
from hindgate.graph.upkeep import editions
from hindgate.policies.memory import snapshot
from support.cli import hindgate_here

RETURNS, ASKED = "Returns are accepted for 30 days.", "How long are returns accepted?"


def test_every_scope_cites_the_handbook_and_a_new_edition_replaces_it_whole(live, desk, user, tmp_path):
    shop, file = desk(f'knowledge = ["{user}"]'), tmp_path / "handbook.md"
    shop.now = datetime.now(UTC)  # the command's clock, or a note could be just 30 days from today
    file.write_text(f"{RETURNS}\n\nGift wrap is free.\n")
    hindgate_here("remember", "--knowledge", user, "--file", file)
    shop.agent.remember("Ana lives in Leith.", user=f"ana-{user}")
    for customer in (f"ana-{user}", f"bob-{user}"):
        [citation] = shop.state(ASKED, RETURNS, customer)["citations"]
        assert (citation.knowledge, citation.source) == (user, "handbook.md")
    file.write_text("Returns are accepted for 14 days.\n")
    hindgate_here("remember", "--knowledge", user, "--file", file)
    hindgate_here("remember", "--knowledge", user, "Parking is free.")
    assert sorted(shop.texts(knowledge=user)) == ["Parking is free.", "Returns are accepted for 14 days."]
    assert shop.verdict(ASKED, RETURNS, f"bob-{user}") == "EXACT_MISMATCH"
    shop.agent.forget(user=f"ana-{user}")
    assert len(shop.texts(knowledge=user)) == 2
    hindgate_here("forget", "--knowledge", user)
    assert shop.agent.recall(ASKED, user=f"bob-{user}").facts == ()


def test_an_import_that_fails_leaves_the_old_edition(desk):
    class Failing(ScriptedMemory):
        def retain(self, scope, notes):
            if any("60" in note.text for note in notes) and not mended:
                raise ProviderError("memory", "it is down")
            return super().retain(scope, notes)

    shop, mended = desk('knowledge = ["book"]', memory=Failing(), judge=ScriptedJudge()), False
    shop.agent.remember([Note(text=RETURNS)], knowledge="book")
    new = [Note(text=f"Rule {number} applies.") for number in range(1, 61)]
    with pytest.raises(ProviderError):
        shop.agent.remember(new, knowledge="book")
    assert [fact.text for fact in shop.agent.recall(ASKED, user="ana").facts] == [RETURNS]
    mended = True
    shop.agent.remember(new, knowledge="book")
    assert len(shop.agent.memories(knowledge="book", limit=100).facts) == 60


def test_no_customer_can_reach_the_knowledge_by_a_name(desk):
    agent = desk(memory=ScriptedMemory(), judge=ScriptedJudge()).agent
    for attempt in (agent.ask, agent.remember, agent.recall):
        with pytest.raises(InputError, match="kept for shared knowledge"):
            attempt("Hello.", user="hindgate:knowledge", project="editions")
    with pytest.raises(InputError, match="either a user"):
        agent.remember("Hello.", user="ana", knowledge="book")
    with pytest.raises(NotFoundError, match="no knowledge 'book'"):
        agent.memories(knowledge="book")


def test_a_customers_word_gives_way_to_the_handbook(live, desk, user):
    shop, claimed = desk(f'knowledge = ["{user}"]'), "Returns are accepted for 90 days."
    shop.agent.remember(RETURNS, knowledge=user)
    shop.agent.remember(Note(text=claimed, source="customer"), user=user)
    assert [shop.verdict(ASKED, draft, user) for draft in (claimed, RETURNS)] == ["STALE", "answered"]


def test_a_large_handbook_crowds_out_no_customer():
    own = [Fact(text=f"own {n}", scores={"semantic": 0.2}) for n in range(9)]
    shared = [Fact(text=f"shared {n}", knowledge="book", scores={"semantic": 0.9}) for n in range(99)]
    assert sum(fact in own for fact in snapshot.merged([own, shared])[:8]) == 3


@pytest.mark.parametrize(("mine", "score", "places"), [(0.6, 0.5, 3), (0.6, 0.4, 0), (0.25, 0.2, 0), (0.15, 0.2, 5)])
def test_a_handbook_displaces_a_customers_facts_only_when_it_is_close(mine, score, places):
    own = [Fact(text=f"own {n}", scores={"semantic": mine}) for n in range(99)]
    shared = [Fact(text=f"shared {n}", knowledge="book", scores={"semantic": score}) for n in range(9)]
    assert sum(fact in shared for fact in snapshot.merged([own, shared])[:8]) == places


def test_a_replica_looks_an_edition_up_once_and_still_reads_the_next_at_once(desk):
    class Counting(ScriptedMemory):
        def listing(self, scope, tags, *, limit=None):
            looked_up.append(scope == EDITIONS)
            return super().listing(scope, tags, limit=limit)

    looked_up, memory = [], Counting()
    writer, reader = (desk('knowledge = ["book"]', memory=memory, judge=ScriptedJudge()).agent for _ in range(2))
    for edition in (RETURNS, "Returns are accepted for 14 days."):
        writer.remember([Note(text=edition)], knowledge="book")
        looked_up.clear()
        assert [reader.recall(ASKED, user="ana").facts[0].text for _ in range(3)] == [edition] * 3
        assert sum(looked_up) == 1
    writer.forget(knowledge="book")
    assert reader.recall(ASKED, user="ana").facts == ()


@pytest.fixture
def theirs(live, live_services):
    """Writes to a bank as another program would."""
    endpoint = live_services.memory()

    def write(bank, *texts):
        with closing(Hindsight(endpoint.url, endpoint.key)) as client:
            client.retain_batch(bank, [{"content": text, "document_id": f"d{n}"} for n, text in enumerate(texts)])

    write.endpoint = endpoint
    return write


FILLERS = [f"Invoice {number} for the catering order is filed under the events budget." for number in range(60)]
CHAIN = ["The Orchid service is owned by Dovrin Palu.", "Dovrin Palu sits in Tallinn."]


def test_the_walk_follows_links_in_shared_knowledge(live, desk, user):
    agent = desk(f'knowledge = ["{user}"]').agent
    agent.remember([Note(text=text) for text in (*CHAIN, *FILLERS)], knowledge=user)
    found = agent.recall("In which city does the owner of the Orchid service work?", user=user).facts
    assert CHAIN[1] in [fact.text for fact in found]
    shelf = editions.shelf(user, parts := parts_of(agent.graph))
    neighbours = parts.memory().neighbours(shelf, [fact for fact in found if fact.text == CHAIN[0]], 12, None)
    assert CHAIN[1] in [fact.text for near in neighbours.values() for fact in near]


def test_an_existing_bank_takes_part_in_the_walk_and_in_constraints(theirs, desk, user):
    theirs(f"crm-{user}", *CHAIN, *FILLERS, "Never serve peanuts to this client.")
    with closing(HindsightMemory(theirs.endpoint.url, theirs.endpoint.key, bank="crm-{user}")) as memory:
        agent = desk(memory=memory).agent
        agent.remember("The client likes jazz.", user=user)
        found = agent.recall("In which city does the owner of the Orchid service work?", user=user).facts
        assert CHAIN[1] in [fact.text for fact in found]
        neighbours = memory.neighbours(Scope(user=user), [f for f in found if f.text == CHAIN[0]], 12, None)
        assert CHAIN[1] in [fact.text for near in neighbours.values() for fact in near]
        recalled = agent.recall("Suggest snacks for the catering order.", user=user, walk=False).facts
        assert "peanuts" in recalled[-1].text
        assert len(agent.memories(user=user, limit=500).facts) == 64


def test_an_existing_bank_is_knowledge_that_hindgate_only_reads(theirs, desk, user):
    theirs(user, RETURNS)
    shop = desk(f'knowledge = ["bank:{user}"]')
    assert shop.state(ASKED, RETURNS, user)["citations"][0].knowledge == f"bank:{user}"
    with pytest.raises(InputError, match="only reads"):
        shop.agent.forget(knowledge=f"bank:{user}")
