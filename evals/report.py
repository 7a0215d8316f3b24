"""A run's summary as one HTML page that needs no other file."""

import io
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from hindgate.evals.stats import require_extra

Curve = Sequence[tuple[float, bool]]

_RATE = {"count", "of", "rate", "low", "high"}
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #ddd; padding: .25rem .75rem; text-align: left; vertical-align: top }
section { overflow-x: auto } svg { max-width: 100%; height: auto } small { color: #555 }
</style>"""


def write(folder: Path, title: str, summary: Mapping[str, Any], curves: Mapping[str, Curve]) -> Path:
    """Write report.html. Each point of a curve is a score, and whether what it scored was good."""
    require_extra()
    sections = {name: value for name, value in summary.items() if isinstance(value, Mapping) and set(value) != _RATE}
    parts = [_HEAD, f"<title>{escape(title)}</title><h1>{escape(title)}</h1>"]
    parts += [_html({name: value for name, value in summary.items() if name not in sections})]
    parts += [f"<section><h2>{escape(name)}</h2>{_html(value)}</section>" for name, value in sections.items()]
    if drawn := {name: points for name, points in curves.items() if points}:
        parts += ["<h2>Risk against coverage</h2>", _plot(drawn)]
    path = folder / "report.html"
    path.write_text("\n".join([*parts, "</html>\n"]), encoding="utf-8", errors="replace")
    return path


def risk_coverage(points: Curve) -> list[tuple[float, float]]:
    """For each threshold, the share released and the share of those that is bad. Equal scores go together."""
    steps, released, bad = [], 0, 0
    for _, tied in groupby(sorted(points, reverse=True), key=lambda point: point[0]):
        labels = [good for _, good in tied]
        released, bad = released + len(labels), bad + labels.count(False)
        steps.append((released / len(points), bad / released))
    return steps


def _html(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "<br>".join(map(_html, value))
    if not isinstance(value, Mapping):
        return "n/a" if value is None else escape(str(value))
    if set(value) == _RATE:
        share = (
            f" <small>{value['rate']:.0%} ({value['low']:.0%} to {value['high']:.0%})</small>" if value["of"] else ""
        )
        return f"{_html(value['count'])}/{_html(value['of'])}{share}"
    columns = list(value.values())
    if len(columns) > 1 and all(isinstance(c, Mapping) and set(c) == set(columns[0]) != _RATE for c in columns):
        header = "".join(f"<th>{_html(name)}</th>" for name in ["", *value])
        rows = (_row(name, [column[name] for column in columns]) for name in columns[0])
        return f"<table><tr>{header}</tr>{''.join(rows)}</table>"
    return f"<table>{''.join(_row(name, [cell]) for name, cell in value.items())}</table>"


def _row(name: object, cells: Sequence[object]) -> str:
    return f"<tr><th>{_html(name)}</th>{''.join(f'<td>{_html(cell)}</td>' for cell in cells)}</tr>"


def _plot(curves: Mapping[str, Curve]) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for name, points in curves.items():
            coverage, risk = zip(*risk_coverage(points), strict=True)
            axes.plot(coverage, risk, marker=".", markersize=4, label=name, clip_on=False)
        axes.set(xlim=(0, 1), xlabel="Coverage: share released", ylabel="Risk: bad share of the released")
        axes.set_ylim(bottom=0)
        axes.legend()
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]
