// Whether the gate pays: what became of replies, and what operators made of the holds.

import * as api from "../api.js";
import { empty, form, go, h, loaded, muted, panel, table } from "../dom.js";
import { count } from "../parts.js";
import { chart, period, sum, total } from "../period.js";

const FATES = {
  released: ["good", "Released", "sent as first written"],
  revised: ["info", "Revised", "stopped, rewritten and sent"],
  asked: ["plain", "Asked back", "asked for more, or did not know"],
  held: ["warn", "Held", "left to an operator"],
  failed: ["bad", "Failed", "ended in an error"],
};
const MEANINGS = {
  ACTION_NOT_RUN: "Reports something that was not done",
  BREAKS_CONSTRAINT: "Goes against a constraint",
  CHECK: "Fails a check of your own",
  CONFIDENTIAL: "Tells a confidential field, or a figure worked out from one",
  CONFLICT: "Rests on memories that disagree",
  DOES_NOT_ANSWER: "Does not answer the question",
  DROPPED: "Went out without a sentence that nothing supports",
  EXACT_MISMATCH: "Has a value that the evidence lacks",
  FORBIDDEN: "Says what the instructions forbid",
  LOW_CONFIDENCE: "The judge was not sure",
  NOT_ANSWERABLE: "Nothing on record answers the question",
  PII_DETECTED: "Has a card number, a national id or a key",
  PRIVATE_NOTE: "Repeats an operator's private note",
  STALE: "Says what is no longer so",
  UNKNOWN_CITATION: "Cites a source that does not exist",
  UNREADABLE_LANGUAGE: "Is in a language that the judge cannot read",
  UNSUPPORTED: "Says what the evidence does not",
  WRONG_RECORD: "Has a value of another record",
  WRONG_SUM: "Has a wrong sum",
};
const TONES = Object.fromEntries(Object.entries(FATES).map(([fate, [tone]]) => [fate, tone]));
const UNITS = { d: 86400, h: 3600, min: 60 };

function share(part, whole) {
  if (!whole) return "–";
  return part && part / whole < 0.005 ? "<1%" : `${Math.round((100 * part) / whole)}%`;
}

function duration(seconds) {
  if (seconds === null) return "–";
  const unit = Object.keys(UNITS).find((name) => seconds >= 2 * UNITS[name]);
  return unit ? `${Math.round(seconds / UNITS[unit])} ${unit}` : `${Math.round(seconds)} s`;
}

const reason = (code) => h("span", MEANINGS[code] ? `${MEANINGS[code]} ` : "", h("code", code));
const figure = (tone, name, value, note) => h(`li.figure.${tone}`, h("span", name), h("b", value), muted(note));

function replies(hours, days) {
  const all = sum(Object.keys(FATES).map((fate) => total(hours, fate)));
  const each = ([fate, [tone, name, note]]) =>
    figure(tone, name, share(total(hours, fate), all), `${total(hours, fate).toLocaleString()} ${note}`);
  return panel(
    count(all, "reply", "replies"),
    h("ul.figures", Object.entries(FATES).map(each)),
    chart("Replies by day", hours, days, TONES),
  );
}

function holds(title, approval, { approved, edited, rejected, undecided, median_seconds, p90_seconds }) {
  const decided = approved + edited + rejected;
  if (!decided && !undecided) return panel(title, muted("None in this period."));
  const slowest = decided ? `median; nine in ten within ${duration(p90_seconds)}` : "none is decided yet";
  return panel(
    title,
    h(
      "ul.figures",
      figure("plain", approval, share(approved, decided), `${approved} of ${decided} decided`),
      figure("plain", "Time to decision", duration(median_seconds), slowest),
    ),
    muted(`${approved} approved unchanged, ${edited} edited, ${rejected} rejected, ${undecided} waiting or lapsed.`),
  );
}

function reasons(found) {
  const row = (each) => [reason(each.code), each.revised, each.asked, each.held, each.overturned];
  return panel(
    "Why replies were stopped",
    found.length
      ? [
          table(["Reason", "Revised", "Asked back", "Held", "Overturned"], found.map(row)),
          muted("A reply can have several reasons. One that is often overturned withholds good replies."),
        ]
      : muted("None was stopped."),
  );
}

function monitored({ replies, calls, reasons }) {
  const row = ([code, times]) => [reason(code), times];
  return panel(
    "In monitor mode",
    replies + calls
      ? [
          h("p", `${count(replies, "reply", "replies")} and ${count(calls, "call")} would have been stopped.`),
          table(["Reason", "Times"], Object.entries(reasons).map(row)),
        ]
      : muted("Nothing that is only monitored would have stopped a reply or a call."),
  );
}

export default function overview({ params }) {
  const { days, fields, bounds } = period(params);
  async function results() {
    const found = await api.get("overview", bounds());
    const { undecided, median_seconds } = found.held_calls;
    if (!Object.keys(found.hours).length && !undecided && median_seconds === null && !found.monitored.calls)
      return empty("No replies in this period", "Each one is counted here once the gate has decided on it.");
    return [
      replies(found.hours, days),
      h(
        "div.columns",
        holds("Held replies", "Overturned", found.held_replies),
        holds("Held calls", "Approved", found.held_calls),
      ),
      h("div.columns", reasons(found.reasons), monitored(found.monitored)),
    ];
  }
  return [form("row.bar", (given) => go("overview", given), fields, h("button.primary", "Show")), loaded(results)];
}
