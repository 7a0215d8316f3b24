import json
from statistics import fmean

import pytest

from hindgate.core import ProviderError
from hindgate.domains.negotiation.tactics import TACTICS
from hindgate.evals import learning
from hindgate.evals.learning.vendors import market
from hindgate.graph import ScriptedMemory, ScriptedWorker


def rows(folder, arm):
    return [row for row in map(json.loads, (folder / "rows.jsonl").read_text().splitlines()) if row["arm"] == arm]


@pytest.mark.parametrize("tactic", TACTICS)
def test_no_fixed_tactic_beats_the_market(tactic):
    shares = [vendor.share(vendor.negotiate(turn, tactic, 0.18)) for vendor in market(30, 0) for turn in range(10)]
    assert 0.35 < fmean(shares) < 0.45


def test_an_interrupted_run_resumes_with_its_history_and_leaves_no_bank(tmp_path):
    memory, draft = ScriptedMemory(), "Try Walk away and ask for 12.5% [m1]."
    with pytest.raises(ProviderError):
        learning.run(tmp_path, vendors=1, prose=True, memory=memory, worker=ScriptedWorker(*[draft] * 4))
    worker = ScriptedWorker(*[draft] * 5, "I don't know.")
    summary = learning.run(tmp_path, vendors=1, prose=True, memory=memory, worker=worker)

    assert worker.calls[0][-1].text.count("we tried walk-away with Vendor 1, asked 12.5%") == 4
    assert [row["round"] for row in rows(tmp_path, "prose")] == list(range(1, 11))
    assert (summary["arms"]["prose"]["ranked_by"], summary["arms"]["prose"]["incomplete_drafts"]) == ("worker", 1)
    assert summary["scoreboard"] == round(fmean(row["share"] for row in rows(tmp_path, "scoreboard")[5:]), 4)
    assert rows(tmp_path, "scoreboard")[-1]["tactic"] == market(1, 0)[0].works
    assert "ranked by worker" in (tmp_path / "learning.svg").read_text()
    assert not any(memory._banks.values())
