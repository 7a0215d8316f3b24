from hindgate.evals.benchmarks import text


def test_a_shape_is_timed_in_every_place(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "SHAPES", text.SHAPES[:1])
    cases = text.run(tmp_path, chars=50)["cases"]
    assert [case["key"].partition(":")[0] for case in cases] == list(text.PLACES)
    assert all(case["seconds"] and case["tenfold_seconds"] for case in cases)
