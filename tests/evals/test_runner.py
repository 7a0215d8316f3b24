import json
import random

import pytest

from hindgate.core import InputError
from hindgate.evals.runner import RunFolder, sample
from hindgate.evals.scratch import Scratch

STEPS = {"one": 1, "two": 2, "three": 3}


def square(number):
    return {"square": number**2}


def interrupted_run(path):
    """Return the folder of a run that was stopped at its last step."""

    def square_until_three(number):
        if number == 3:
            raise KeyboardInterrupt
        return square(number)

    folder = RunFolder(path, "squares", seed=0)
    with pytest.raises(KeyboardInterrupt):
        folder.run_steps(STEPS, square_until_three)
    return folder


def test_a_new_folder_of_results_is_for_its_owner_alone(tmp_path):
    RunFolder(tmp_path / "runs" / "first", "conversations")
    assert (tmp_path / "runs" / "first").stat().st_mode & 0o777 == 0o700


def test_a_resumed_run_measures_only_the_steps_that_have_no_row(tmp_path, capsys):
    interrupted_run(tmp_path)
    folder = RunFolder(tmp_path, "squares", seed=0)
    folder.run_steps(STEPS, lambda number: {"square": "resumed"}, label="squares")
    assert [row["square"] for row in folder.rows.values()] == [1, 4, "resumed"]
    assert capsys.readouterr().err.startswith("squares: 1/1 in ")


def test_a_row_that_a_kill_tore_is_measured_again(tmp_path):
    interrupted_run(tmp_path)
    with (tmp_path / "rows.jsonl").open("a") as file:
        file.write('{"key": "three", "squ')
    RunFolder(tmp_path, "squares", seed=0).run_steps(STEPS, square)
    rows = map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines())
    assert [(row["key"], row["square"]) for row in rows] == [("one", 1), ("two", 4), ("three", 9)]


def test_a_resumed_run_has_the_same_scratch_banks_and_another_run_has_its_own(tmp_path):
    user = interrupted_run(tmp_path / "first").scratch_user("shop")
    assert RunFolder(tmp_path / "first", "squares", seed=0).scratch_user("shop") == user
    assert RunFolder(tmp_path / "second", "squares", seed=0).scratch_user("shop") != user


@pytest.mark.parametrize(("suite", "seed"), [("squares", 1), ("cubes", 0)])
def test_a_run_with_other_settings_is_not_resumed(tmp_path, suite, seed):
    interrupted_run(tmp_path)
    with pytest.raises(InputError, match="other settings"):
        RunFolder(tmp_path, suite, seed=seed)


def test_a_finished_run_has_its_settings_in_its_summary_and_is_never_overwritten(tmp_path):
    summary = RunFolder(tmp_path, "squares", seed=0).finish({"total": 14})
    assert summary == json.loads((tmp_path / "summary.json").read_text())
    assert (summary["suite"], summary["settings"], summary["total"]) == ("squares", {"seed": 0}, 14)
    with pytest.raises(InputError, match="finished run"):
        RunFolder(tmp_path, "squares", seed=0)


def test_a_sample_is_the_same_every_time_and_keeps_the_order():
    lines = list(range(100, 200))
    assert sample(lines, 5) == sorted(random.Random(0).sample(lines, 5))
    assert sample(lines, None) == sample(lines, 500) == lines


def test_scratch_ledgers_are_removed_after_an_error_too(tmp_path):
    with pytest.raises(ZeroDivisionError), Scratch(inside=tmp_path) as scratch:
        scratch.open_ledger()
        assert (scratch.path / "ledger.db").exists()
        raise ZeroDivisionError
    assert not scratch.path.exists()
