// What several views show: times, verdicts, memories, citations and records.

import { button, h, href, input, loaded, muted } from "./dom.js";

const TONES = {
  good: ["ALLOW", "allow", "proceed", "answered", "release", "execute", "executed"],
  warn: ["REFER", "review", "hold", "draft", "question", "unknown"],
  bad: ["DENY", "deny", "effect", "failed", "error"],
  info: ["REQUIRE_APPROVAL", "confirm", "clarify", "action"],
};
const ORIGINS = { tool: "tool result", user: "the customer's words", instructions: "instructions", clock: "the clock" };
const UNITS = { day: 86400, hour: 3600, minute: 60 };
const CITATIONS = /(\[[mou]\d+(?:\s*[,;]\s*[mou]\d+)*\][.,;!?]?)/;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:.]*(?:Z|\+00:00)$/;

export const toneOf = (word) => Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "plain";
export const badge = (text, tone = toneOf(text)) => h(`span.badge.${tone}`, text);
export const meta = (...items) =>
  h(
    "div.meta",
    items
      .flat()
      .filter(Boolean)
      .map((item) => h("span", item)),
  );
export const score = (name, value) => h("span.score", `${name} `, h("b", value.toFixed(2)));
export const pathLink = (id, scope = {}, text = "Path") => h("a", { href: href("path", { id, ...scope }) }, text);
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;

/** Links to the first page and the next, in a view whose parameter `name` says where a page starts. */
export function pager(view, params, name, next) {
  const { [name]: start, ...rest } = params;
  return h(
    "div.row.pager",
    start && h("a", { href: href(view, rest) }, "Newest"),
    next && h("a", { href: href(view, { ...rest, [name]: next }) }, "Older"),
  );
}

const time = (at, text) => h("time", { datetime: at, title: at }, text);

/** A date with no time is stored as midnight UTC, and is the same day wherever it is read. */
export function day(at) {
  if (!at) return "undated";
  const timeZone = new Date(at) % (UNITS.day * 1000) === 0 ? "UTC" : undefined;
  return time(at, new Date(at).toLocaleDateString(undefined, { dateStyle: "medium", timeZone }));
}

export const moment = (at) =>
  time(at, new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }));

export function relative(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const unit = Object.keys(UNITS).find((name) => Math.abs(seconds) >= UNITS[name]);
  const words = new Intl.RelativeTimeFormat("en", { style: "narrow" });
  return time(at, unit ? words.format(Math.round(seconds / UNITS[unit]), unit) : "now");
}

export const scopeFields = (me, given = {}) => [
  input("User", "user", { value: given.user ?? me.name, required: true }),
  input("Project", "project", { value: given.project ?? me.project, required: true }),
];

/** One memory, tool result or remark of the customer's. */
export function evidenceItem(item, ...more) {
  const about = ORIGINS[item.origin] ?? [item.kind, day(item.at)];
  const marks = [
    item.status !== "stated" && badge(item.status),
    item.superseded_by && badge(`superseded by ${item.superseded_by}`, "warn"),
    item.conflicts_with && badge(`conflicts with ${item.conflicts_with}`, "bad"),
    item.instructs && badge("an instruction, not evidence", "bad"),
  ];
  const text = h(`p.text.${item.superseded_by ? "muted" : ""}`, item.text);
  return h("li.item", h("code.label", item.id), h("div", text, meta(about, marks), more));
}

function openCitation(id, describe) {
  const body = loaded(async () => describe(id));
  const head = h(
    "header.row",
    h("h2.grow", `Citation ${id}`),
    button("Close", () => dialog.close()),
  );
  const dialog = h("dialog", { "aria-label": `Citation ${id}`, onclose: () => dialog.remove() }, head, body);
  document.body.append(dialog);
  dialog.showModal();
}

export const among = (items) => (id) => {
  const item = items.find((each) => each.id === id);
  if (!item) return muted("The evidence of this request has no such item.");
  return h("ul", evidenceItem(item, item.document_id && meta(["document ", h("code", item.document_id)])));
};

export const cite = (id, describe) => button(id, () => openCitation(id, describe), "cite");

/** Text whose citations open what `describe(id)` gives. */
export function cited(text, describe) {
  const group = (piece) =>
    h(
      "span.cites",
      piece.match(/[mou]\d+/g).map((id) => cite(id, describe)),
      piece.split("]")[1],
    );
  return text.split(CITATIONS).map((piece, n) => (n % 2 ? group(piece) : piece));
}

export const problem = (claim, describe) =>
  h("li", badge(claim.problem, "bad"), " ", cited(claim.detail, describe), claim.text && h("blockquote", claim.text));

/** The rules that still stand in the way. A confirmation that was given does not. */
export const objections = (action) =>
  action.rules
    .filter((rule) => rule.verdict !== "allow" && (rule.verdict !== "confirm" || action.waits_for === "confirm"))
    .map((rule) => h("li", badge(rule.rule, toneOf(rule.verdict)), " ", rule.message));

/** Any JSON. Plain values come first, and what is nested deeply starts folded. */
export function tree(value, depth = 0) {
  const nests = (each) => each !== null && typeof each === "object";
  const entries = Object.entries(value).filter(([, each]) => each !== "" && each !== null);
  const folds = (each) => nests(each) && (!Array.isArray(each) || each.some(nests));
  const row = ([name, each]) => {
    if (!nests(each))
      return h(
        "div.pair",
        h("span.muted", name.replaceAll("_", " ")),
        h("span", String(each).replace(TIMESTAMP, "$1 $2 UTC")),
      );
    if (!folds(each)) return row([name, each.join(", ") || "none"]);
    return h("details", { open: depth === 0 }, h("summary", name.replaceAll("_", " ")), tree(each, depth + 1));
  };
  return h("div.tree", entries.sort(([, a], [, b]) => folds(a) - folds(b)).map(row));
}
