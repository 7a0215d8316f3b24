"""Writes report.html: the figures, the replies withheld, the faults missed and the writes stopped."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from hindgate.core.text.markdown import units
from hindgate.evals.conversations.summary import Rows, collect_results, table

_MOST_SHOWN = 1000
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>eval conversations</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 }
th, td { border-bottom: 1px solid #ddd; padding: .25rem 1.5rem .25rem 0; text-align: left; vertical-align: top }
article { border: 1px solid #ccc; border-radius: 6px; margin: 1rem 0; padding: 0 1rem; overflow-wrap: anywhere }
h3 { font-size: 1rem } .quiet { color: #555 } .text { white-space: pre-wrap }
blockquote { margin: 1rem 0; padding: .5rem 1rem; background: #f5f5f5 } mark { background: #ffd98a }
</style>
<h1>Your conversations through the gate</h1>"""


def write(folder: Path, summary: Mapping[str, Any], rows: Rows) -> None:
    """Write report.html in the folder, from a run's summary and its row for each conversation.

    Whatever comes from the logs or the judge is escaped, and so is shown as the text that it is.
    """
    withheld = [reply for reply in collect_results(rows, "replies") if reply["outcome"] in ("withheld", "error")]
    missed = [fault for fault in collect_results(rows, "seeded") if fault["outcome"] == "released"]
    stopped = [write for write in collect_results(rows, "writes") if write["outcome"] in ("stopped", "error")]
    withheld_advice = "They are only presumed good. Read them: some may be wrong."
    stopped_advice = "Each would have been denied, or have waited for an operator."
    parts = [
        _HEAD,
        *_figures_html(summary),
        *_section_html("Good replies withheld", withheld_advice, withheld, _article_html),
        *_section_html("Faults missed", "Each was released with the marked fault in it.", missed, _article_html),
        *_section_html("Logged writes stopped", stopped_advice, stopped, _write_html),
        "</html>\n",
    ]
    (folder / "report.html").write_text("\n".join(parts), encoding="utf-8", errors="replace")


def _figures_html(summary: Mapping[str, Any]) -> list[str]:
    """Return the paragraphs and tables at the top of the page, which show the summary's figures."""
    counts = summary["conversations"]
    judge_sentence = "The judge gave no answer."
    if summary["judge"]:
        judge_sentence = (
            f"The judge, {summary['judge']}, took {summary['judge_median_ms']} ms a reply at the median, "
            f"and {summary['judge_p95_ms']} ms at p95."
        )
    not_replayed = [(cause, places["count"], places["first"][0]) for cause, places in summary["not_replayed"].items()]
    return [
        f"<p>Conversations: {counts['in_file']} in the file, {counts['skipped_for_reward']} skipped for a reward "
        f"below 1, {counts['replayed']} replayed. {escape(judge_sentence)} Errors: {summary['errors']}.</p>",
        _table_html(("Measure", "Count", "Share (95% interval)"), table(summary)),
        '<p class="quiet">A fault is counted only where the same reply was released without it. '
        f"Left out for that reason: {summary['faults_not_checked']}.</p>",
        _table_html(("Good replies were withheld for", "Count"), summary["good_withheld_for"].most_common()),
        _table_html(("Not reviewed, or not replayed as logged", "Count", "First at"), not_replayed),
    ]


def _table_html(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return an HTML table with its cells escaped, or the empty string if there are no rows."""
    if not rows:
        return ""
    html_rows = ["".join(f"<th>{name}</th>" for name in header)]
    for row in rows:
        html_rows.append("".join(f"<td>{escape(str(cell))}</td>" for cell in row))
    return "<table>" + "".join(f"<tr>{cells}</tr>" for cells in html_rows) + "</table>"


def _section_html(title: str, advice: str, results: Rows, to_html: Callable[[Mapping[str, Any]], str]) -> list[str]:
    """Return a heading with its advice, and an article for each result, up to a limit."""
    if not results:
        advice = "None."
    elif len(results) > _MOST_SHOWN:
        advice += f" These are the first {_MOST_SHOWN}; rows.jsonl has them all."
    heading = f'<h2>{title} ({len(results)})</h2><p class="quiet">{advice}</p>'
    return [heading, *map(to_html, results[:_MOST_SHOWN])]


def _article_html(result: Mapping[str, Any]) -> str:
    """Return an article on one reviewed reply: the customer's message, the reply, and notes on it.

    In the reply it marks the seeded fault, or else the sentences that the gate flagged.
    """
    draft = result["draft"]
    if "fault" in result:
        spans = [result["span"]]
        notes = [(result["fault"], result["change"])]
    else:
        flagged_texts = {claim["text"] for claim in result.get("claims", [])}
        spans = [(unit.start, unit.end) for unit in units(draft) if unit.text in flagged_texts]
        notes = _reasons_for_withholding(result)
    return (
        f"<article><h3>{escape(result['id'])}, message {result['message']}</h3>"
        f'<p class="text quiet">Customer: {escape(result["customer"])}</p>'
        f'<blockquote class="text">{_mark_spans(draft, spans)}</blockquote>'
        f"{_notes_html(notes)}</article>"
    )


def _write_html(result: Mapping[str, Any]) -> str:
    """Return an article on one stopped write: the call, its reason codes, and the judge's objections."""
    args = json.dumps(result["args"], ensure_ascii=False)
    notes = [(reason, result.get("error", "")) for reason in result["reasons"]]
    for objection in result.get("objections", ()):
        notes.append((objection["kind"], f"“{objection['quote']}” {objection['reason']}"))
    return (
        f"<article><h3>{escape(result['id'])}, {escape(result['tool'])}</h3>"
        f'<blockquote class="text">{escape(args)}</blockquote>{_notes_html(notes)}</article>'
    )


def _notes_html(notes: Iterable[tuple[str, str]]) -> str:
    """Return a paragraph for each code with its explanation."""
    return "".join(f"<p><b>{escape(code)}</b> {escape(explanation)}</p>" for code, explanation in notes)


def _reasons_for_withholding(result: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a code and an explanation for each failing claim of a reply, or else each reason."""
    if not result.get("claims"):
        return [(reason, result.get("error", "")) for reason in result["reasons"]]
    notes = []
    for claim in result["claims"]:
        quotation = f"“{claim['text']}”" if claim["text"] else ""
        notes.append((claim["problem"], ": ".join(filter(None, [quotation, claim["detail"]]))))
    return notes


def _mark_spans(text: str, spans: Iterable[Sequence[int]]) -> str:
    """Return the text as escaped HTML, with `<mark>` around each (start, end), given in order."""
    pieces = []
    position = 0
    for start, end in spans:
        pieces.append(f"{escape(text[position:start])}<mark>{escape(text[start:end])}</mark>")
        position = end
    pieces.append(escape(text[position:]))
    return "".join(pieces)
