"""Writes a run's summary as one HTML page that needs no other file."""

import io
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from hindgate.evals.stats import require_extra

Curve = Sequence[tuple[float, bool]]
"""For each row, the gate's score and whether the row was good."""

_RATE_KEYS = {"count", "of", "rate", "low", "high"}
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #ddd; padding: .25rem .75rem; text-align: left; vertical-align: top }
section { overflow-x: auto } svg { max-width: 100%; height: auto } small { color: #555 }
</style>"""


def write(folder: Path, title: str, summary: Mapping[str, Any], curves: Mapping[str, Curve]) -> Path:
    """Write report.html in the folder, and return its path.

    The page has a table of the summary's single figures, a section for each nested mapping, and a
    plot of risk against coverage with a line for each curve that has points.
    """
    require_extra()
    sections = {name: value for name, value in summary.items() if _is_table(value)}
    single_figures = {name: value for name, value in summary.items() if name not in sections}
    parts = [_HEAD, f"<title>{escape(title)}</title><h1>{escape(title)}</h1>", _to_html(single_figures)]
    for name, section in sections.items():
        parts.append(f"<section><h2>{escape(name)}</h2>{_to_html(section)}</section>")
    curves_with_points = {name: points for name, points in curves.items() if points}
    if curves_with_points:
        parts += ["<h2>Risk against coverage</h2>", _plot_as_svg(curves_with_points)]
    parts.append("</html>\n")
    path = folder / "report.html"
    path.write_text("\n".join(parts), encoding="utf-8", errors="replace")
    return path


def risk_coverage(points: Curve) -> list[tuple[float, float]]:
    """Return, for each threshold from the highest down, the share released and the bad share of it.

    Rows with equal scores are released together.
    """
    steps = []
    released = 0
    released_bad = 0
    for _score, tied_points in groupby(sorted(points, reverse=True), key=lambda point: point[0]):
        labels = [good for _, good in tied_points]
        released += len(labels)
        released_bad += labels.count(False)
        steps.append((released / len(points), released_bad / released))
    return steps


def format_interval(rate: Mapping[str, Any]) -> str:
    """Return a `stats.rate` of at least one row as text, such as "25% (1% to 81%)"."""
    return f"{rate['rate']:.0%} ({rate['low']:.0%} to {rate['high']:.0%})"


def _is_table(value: object) -> bool:
    """Return whether a summary's value is a mapping of figures. A `stats.rate` is just one."""
    return isinstance(value, Mapping) and set(value) != _RATE_KEYS


def _to_html(value: Any) -> str:
    """Return any value of a summary as escaped HTML: a list as lines, and a mapping as a table."""
    if value is None:
        return "n/a"
    if isinstance(value, list | tuple):
        return "<br>".join(map(_to_html, value))
    if _is_table(value):
        return _table_to_html(value)
    if isinstance(value, Mapping):
        return _rate_to_html(value)
    return escape(str(value))


def _rate_to_html(rate: Mapping[str, Any]) -> str:
    """Return a `stats.rate` as "1/4", with its interval in small print unless it is of nothing."""
    fraction = f"{_to_html(rate['count'])}/{_to_html(rate['of'])}"
    if not rate["of"]:
        return fraction
    return f"{fraction} <small>{format_interval(rate)}</small>"


def _table_to_html(table: Mapping[str, Any]) -> str:
    """Return a mapping as an HTML table with a row for each item.

    If its values are several mappings with the same keys, each becomes a column instead.
    """
    columns = list(table.values())
    have_same_keys = all(_is_table(column) and set(column) == set(columns[0]) for column in columns)
    if len(columns) > 1 and have_same_keys:
        header = "".join(f"<th>{_to_html(name)}</th>" for name in ["", *table])
        rows = [f"<tr>{header}</tr>"]
        for name in columns[0]:
            rows.append(_row_to_html(name, [column[name] for column in columns]))
    else:
        rows = [_row_to_html(name, [cell]) for name, cell in table.items()]
    return f"<table>{''.join(rows)}</table>"


def _row_to_html(name: object, cells: Sequence[object]) -> str:
    cells_html = "".join(f"<td>{_to_html(cell)}</td>" for cell in cells)
    return f"<tr><th>{_to_html(name)}</th>{cells_html}</tr>"


def _plot_as_svg(curves: Mapping[str, Curve]) -> str:
    """Return an `<svg>` element that plots risk against coverage, with a line for each curve."""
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
