import pytest

from hindgate.core import InputError
from hindgate.domains.negotiation.records import read_benchmarks, read_negotiations, share


@pytest.mark.parametrize("text", ["12%", "0.12", "12,0 %", "0,12", ".12", "12\u00a0%", "+12.00%", "12 percent"])
def test_spellings_of_a_percentage_are_read_alike(text):
    assert share(text, "achieved") == 0.12


@pytest.mark.parametrize("text", ["12", "1", "1,200", "120%", "$12", "10-12%", "(3%)", "nan", "1e-1"])
def test_what_might_be_misread_is_refused(text):
    with pytest.raises(InputError, match="achieved"):
        share(text, "achieved")


def test_a_spreadsheet_is_read_as_it_was_saved(tmp_path):
    path = tmp_path / "deals.csv"
    path.write_text("Vendor;Date;Tactic;Asked;Achieved\nAcme;31.01.2024;Multi Year;0,2;\u22120,5 %\n")
    (episode,) = read_negotiations(path)
    assert (episode.approach, episode.asked, episode.achieved, episode.at.day) == ("multi-year", 0.2, -0.005, 31)


@pytest.mark.parametrize(
    ("outcome", "result", "told"),
    [("Backfired", "backfired", "`outcome` serves as `result`"), ("Signed", None, "Ignored: outcome, region.")],
)
def test_an_outcome_column_is_the_result_or_is_reported(tmp_path, outcome, result, told):
    path, heard = tmp_path / "deals.csv", []
    path.write_text(f"Vendor,Date,Tactic,Achieved,Outcome,Region\nAcme,2024-01-31,prepay,9%,{outcome},EU\n")
    (episode,) = read_negotiations(path, notice=heard.append)
    assert episode.result == result
    assert told in " ".join(heard) and "region" in heard[-1]


def test_every_bad_line_is_named(tmp_path):
    path = tmp_path / "deals.csv"
    rows = ["Acme,2024-01-01,prepay,12%", "Acme,2024-01-02,prepay,12", "Acme,2024-01-01,prepay,9%", ",2024-01-03,x,1%"]
    path.write_text("\n".join(["vendor,date,tactic,achieved", *rows]))
    with pytest.raises(InputError, match=r"(?s)line 3: achieved: '12' is ambiguous.*line 4: repeats.*line 5: "):
        read_negotiations(path)


def test_an_ambiguous_benchmark_is_refused_by_line(tmp_path):
    path = tmp_path / "market.csv"
    path.write_text("vendor,date,discount\nAcme,2024-01-01,0.12\nAcme,2024-01-01,1\n")
    with pytest.raises(InputError, match="line 3: discount: '1' is ambiguous"):
        read_benchmarks(path)
