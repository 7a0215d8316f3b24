import os
import random
from datetime import UTC, datetime, timedelta

import pytest

from hindgate.core import Episode, InputError, Note, ProviderError, Scoreboard, Scoring, Tally
from hindgate.domains.negotiation.tactics import TACTICS, Strategy, opening_ask, rank
from hindgate.graph import Agent, Outcomes, ScriptedMemory, build_graph
from hindgate.policies.memory.scoreboard import count

START = datetime(2020, 1, 1, tzinfo=UTC)
LOOK_ALIKES = ["Acme", "Acme Inc", "Acme-Inc", "AcmeInc", "Acmé"]


def episode(n, approach="multi-year", **more):
    return Episode(**{"id": f"e{n}", "subject": "Acme", "approach": approach, "at": START + timedelta(n), **more})


def board(*tries):
    history = [episode(n, name, asked=asked, achieved=got) for n, (name, asked, got) in enumerate(tries)]
    return count("Acme", history, Scoring())


class SplittingMemory(ScriptedMemory):
    """Like a server with an LLM, makes several facts of a document."""

    def listing(self, scope, tags, *, limit=None):
        facts = super().listing(scope, tags, limit=limit)
        return [fact.model_copy(update={"text": f"part {n}"}) for n in range(3) for fact in facts]


@pytest.fixture
def agent():
    return Agent(build_graph(memory=SplittingMemory(), checkpointer=False))


def check_exact(agent, user, size):
    """Most are one subject's: of 1,000, more than a page. Some are long, and some sent again or corrected."""
    chance, outcomes = random.Random(0), Outcomes(agent)
    long = " ".join(f"Clause {n} of the contract was discussed at length." for n in range(90))
    history = [
        episode(
            n,
            chance.choice(list(TACTICS)),
            subject=chance.choice(["Acme", " ACME "] if n < 0.6 * size else LOOK_ALIKES[1:]),
            result=chance.choice(["won", "lost", "backfired"]),
            achieved=chance.randrange(300) / 1000,
            text="" if n % 100 else long,
        )
        for n in range(size)
    ]
    stored = outcomes.record(history, user=user)
    history[1] = history[1].model_copy(update={"subject": "Acme Inc"})
    history[100] = history[100].model_copy(update={"achieved": 0.5})
    outcomes.record([*history[:40], history[100], history[100]], user=user)

    for subject in LOOK_ALIKES:
        own = [e for e in history if e.subject.strip().lower() == subject.lower()]
        found = outcomes.scoreboard(subject, user=user)
        assert list(found.episodes) == own
        assert {t.approach: (t.tries, list(t.results), t.best) for t in found.tallies} == {
            name: (len(tries), [e.result for e in tries], max(e.achieved for e in tries))
            for name in TACTICS
            if (tries := [e for e in own if e.approach == name])
        }
    return stored


def test_a_thousand_episodes_are_counted_once_each(agent, user):
    assert len(check_exact(agent, user, 1000)) == 1000


def test_episodes_are_counted_once_each_on_hindsight(live, user, tmp_path):
    size = int(os.environ.get("TEST_EPISODES", 300))  # 1,000 take over a minute
    agent = Agent(build_graph(ledger=f"sqlite:///{tmp_path}/ledger.db"))
    try:
        assert sum(each.facts > 1 for each in check_exact(agent, user, size)) == len(range(0, size, 100))
    finally:
        agent.forget(user=user)


def test_a_tally_reads_as_a_line():
    found = board(("multi-year", 0.18, 0.12), ("Multi-Year", 0.18, 0.14))
    assert str(found) == "multi-year: 2 tries, won, won, best 14%: PROVEN"


@pytest.mark.parametrize(
    ("asked", "achieved", "standing"),
    [
        (0.05, [0.05], "inconclusive"),
        (0.18, [0.05], "failed"),
        (0.05, [-0.02], "backfired"),
        (0.18, [None], "inconclusive"),
        (0.18, [0.08, 0.02], "promising"),
        (0.18, [0.1, 0.1, 0.0], "proven"),
        (0.18, [0.1, 0.1, 0.0, 0.0], "promising"),
    ],
)
def test_standing_follows_the_results_and_spares_a_small_ask(asked, achieved, standing):
    assert board(*[("prepay", asked, got) for got in achieved]).tallies[0].standing == standing


def test_new_settings_rescore_the_history(agent):
    outcomes = Outcomes(agent)
    outcomes.record(episode(1, asked=0.18, achieved=0.06), user="u")
    settings = [None, Scoring(least_ask=0.2), Scoring(won_at=0.05, proven_wins=1)]
    standings = [outcomes.scoreboard("acme", user="u", scoring=each).tallies[0].standing for each in settings]
    assert standings == ["failed", "inconclusive", "proven"]


def test_other_scopes_and_plain_notes_are_not_counted(agent):
    Outcomes(agent).record(episode(1), user="u", project="other")
    agent.remember(Note(text="Acme has a new rep.", tags=(Outcomes.tag("Acme"),)), user="u")
    assert str(Outcomes(agent).scoreboard("Acme", user="u")) == "no history with Acme"


@pytest.mark.parametrize(("version", "advice"), [("2", "upgrade hindgate"), ("1", "record it again")])
def test_an_unreadable_episode_is_an_error_and_not_a_smaller_count(agent, version, advice):
    agent.remember(Note(text="A try.", tags=(Outcomes.tag("Acme"),), data={"episode_format": version}), user="u")
    with pytest.raises(ProviderError, match=advice):
        Outcomes(agent).scoreboard("Acme", user="u")


def test_a_blank_subject_is_refused(agent):
    with pytest.raises(InputError, match="subject"):
        Outcomes(agent).scoreboard(" ", user="u")


def play(gains, rounds, *history):
    """The tactics chosen after `history`, when each always gains the same."""
    tries = list(history)
    for _ in range(rounds):
        name = rank(board(*tries)).next
        tries.append((name, 1, gains[name]))
    return [name for name, _, _ in tries[len(history) :]]


def test_the_bound_is_the_mean_with_one_typical_try_and_a_margin_that_shrinks():
    found = board(*[("prepay", 0.2, got) for got in (0.12, 0.16, 0.2)], ("walk-away", 0.2, -0.04))
    typical = (0.08 + 0.16 + 0) / 3
    bounds = [(typical + 0.48) / 4 + typical / 2, (typical - 0.04) / 2 + typical / 2**0.5]
    assert [tally.bound for tally in found.tallies] == pytest.approx(bounds)
    assert found.untried_bound == pytest.approx(2 * typical)


def test_two_lucky_wins_do_not_end_the_search():
    lucky = [("multi-year", 0.18, 0.1)] * 2
    assert board(*lucky).tallies[0].standing == "proven"
    assert play(dict.fromkeys(TACTICS, 0.07) | {"walk-away": 0.2}, 10, *lucky)[-6:] == ["walk-away"] * 6


def test_a_well_tried_winner_is_kept_through_a_bad_result_with_tactics_still_untried():
    others = [("multi-year", 0.18, 0.05), ("quarter-end", 0.18, 0.06)]
    assert rank(board(*others, *[("prepay", 0.2, 0.2)] * 12, ("prepay", 0.2, 0.02))).next == "prepay"


def test_a_winner_that_stops_working_is_dropped():
    past = [("multi-year", 0.18, 0.03), *[("prepay", 0.18, 0.16)] * 4]
    assert play(dict.fromkeys(TACTICS, 0.02) | {"usage-audit": 0.15}, 15, *past)[-3:] == ["usage-audit"] * 3


@pytest.mark.parametrize("best", TACTICS)
@pytest.mark.parametrize("scale", [0.5, 1, 4])
def test_the_best_tactic_is_found_among_small_gains_and_large(best, scale):
    assert play(dict.fromkeys(TACTICS, 0.06 * scale) | {best: 0.2 * scale}, 20)[-3:] == [best] * 3


def test_gains_far_below_a_win_prolong_the_search_but_the_best_still_leads():
    chosen = play(dict.fromkeys(TACTICS, 0.006) | {"prepay": 0.02}, 60)
    assert max(TACTICS, key=chosen.count) == "prepay"


def test_bounds_scale_with_the_gains_and_the_size_of_a_win():
    def bounds(scale):
        history = [episode(n, name, achieved=(n - 1) * 0.05 * scale) for n, name in enumerate(TACTICS)]
        found = count("Acme", history, Scoring(won_at=0.08 * scale))
        return [found.untried_bound / scale, *(tally.bound / scale for tally in found.tallies)]

    assert bounds(0.01) == pytest.approx(bounds(1))


def test_an_inconclusive_try_moves_no_bound_and_waits_behind_the_untried():
    found = board(("multi-year", 0.05, 0.05), ("prepay", 0.18, None))
    assert {tally.bound for tally in found.tallies} == {found.untried_bound} == {board().untried_bound}
    assert rank(found).use[-2:] == ("multi-year", "prepay")


@pytest.mark.parametrize("figures", [(None, None, None), (0.01, 0.3, 0.4)])
def test_a_stated_result_ranks_without_a_figure_or_against_one(figures):
    results = ["won", "lost", "backfired"]
    history = [episode(n, name, result=name, achieved=figures[n]) for n, name in enumerate(results)]
    assert [tally.approach for tally in count("Acme", history, Scoring()).tallies] == results


def test_when_everything_has_failed_the_least_bad_is_next_and_the_rest_are_avoided():
    ranking = rank(board(*[(name, 0.18, 0.05 if name == "prepay" else -0.02) for name in TACTICS]))
    assert (ranking.use, len(ranking.avoid)) == (("prepay",), 5)


def test_a_scoreboard_can_be_built_without_bounds():
    tally = Tally(approach="prepay", tries=1, results=("won",), best=0.1, standing="promising", document_ids=("e",))
    assert set(rank(Scoreboard(subject="Acme", tallies=(tally,))).use) == set(TACTICS)


@pytest.mark.parametrize(("achieved", "ask"), [([], 0.18), ([0.3], 0.18), ([0.12, 0.14], 0.18), ([0.2, 0.1], 0.22)])
def test_the_ask_is_a_tenth_above_the_proven_best_and_never_below_the_floor(achieved, ask):
    assert opening_ask(board(*[("prepay", 0.3, got) for got in achieved]), Strategy()) == ask
