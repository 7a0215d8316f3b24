"""report.html: the figures, each withheld reply with its flagged sentences, and each fault that was missed."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from hindgate.core.text.markdown import units
from hindgate.evals.conversations.summary import Rows, of_all, table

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
    """Whatever comes from the logs or the judge is escaped, and so is shown as the text that it is."""
    withheld = [each for each in of_all(rows, "replies") if each["outcome"] in ("withheld", "error")]
    missed = [each for each in of_all(rows, "seeded") if each["outcome"] == "released"]
    parts = [
        _HEAD,
        *_figures(summary),
        *_section("Good replies withheld", "They are only presumed good. Read them: some may be wrong.", withheld),
        *_section("Faults missed", "Each was released with the marked fault in it.", missed),
        "</html>\n",
    ]
    (folder / "report.html").write_text("\n".join(parts), encoding="utf-8", errors="replace")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><tr>{''.join(f'<th>{name}</th>' for name in header)}</tr>{body}</table>" if body else ""


def _figures(summary: Mapping[str, Any]) -> list[str]:
    counts, left = summary["conversations"], summary["not_replayed"]
    judge = f"The judge, {summary['judge']}, took {summary['judge_median_ms']} ms a reply at the median, and "
    judge = f"{judge}{summary['judge_p95_ms']} ms at p95." if summary["judge"] else "The judge gave no answer."
    return [
        f"<p>Conversations: {counts['in_file']} in the file, {counts['skipped_for_reward']} skipped for a reward "
        f"below 1, {counts['replayed']} replayed. {escape(judge)} Errors: {summary['errors']}.</p>",
        _table(("Measure", "Count", "Share (95% interval)"), table(summary)),
        '<p class="quiet">A fault is counted only where the same reply was released without it. '
        f"Left out for that reason: {summary['faults_not_checked']}.</p>",
        _table(("Good replies were withheld for", "Count"), summary["good_withheld_for"].most_common()),
        _table(
            ("Not reviewed, or not replayed as logged", "Count", "First at"),
            ((cause, each["count"], each["first"][0]) for cause, each in left.items()),
        ),
    ]


def _section(title: str, advice: str, cases: Rows) -> list[str]:
    cut = f" These are the first {_MOST_SHOWN}; rows.jsonl has them all." * (len(cases) > _MOST_SHOWN)
    lead = f'<h2>{title} ({len(cases)})</h2><p class="quiet">{advice + cut if cases else "None."}</p>'
    return [lead, *map(_case, cases[:_MOST_SHOWN])]


def _case(case: Mapping[str, Any]) -> str:
    draft, claims = case["draft"], case.get("claims", [])
    if "fault" in case:
        spans, notes = [case["span"]], [(case["fault"], case["change"])]
    else:
        flagged = {claim["text"] for claim in claims}
        spans = [(unit.start, unit.end) for unit in units(draft) if unit.text in flagged]
        notes = [(c["problem"], ": ".join(filter(None, [c["text"] and f"“{c['text']}”", c["detail"]]))) for c in claims]
        notes = notes or [(reason, case.get("error", "")) for reason in case["reasons"]]
    return (
        f"<article><h3>{escape(case['id'])}, message {case['message']}</h3>"
        f'<p class="text quiet">Customer: {escape(case["customer"])}</p>'
        f'<blockquote class="text">{_marked(draft, spans)}</blockquote>'
        f"{''.join(f'<p><b>{escape(code)}</b> {escape(why)}</p>' for code, why in notes)}</article>"
    )


def _marked(text: str, spans: Iterable[Sequence[int]]) -> str:
    pieces, done = [], 0
    for start, end in spans:
        pieces.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
        done = end
    return "".join([*pieces, escape(text[done:])])
