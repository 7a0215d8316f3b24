// A buyer's brief with memory on and off, and how the vendor's playbook came to be.

import * as api from "../api.js";
import { button, empty, form, go, h, href, input, load, loaded, muted, panel } from "../dom.js";
import { badge, cited, day, meta, scopeFields } from "../parts.js";

const ORIGINS = { scoreboard: "Derived from the scoreboard.", mental_model: "Written by Hindsight's mental model." };

const sources = (memories) => memories.map((each) => h("blockquote", day(each.at), ` ${each.text}`));

function laidOut(text, describe) {
  const line = (each) =>
    each.endsWith(":") ? h("h3", cited(each.slice(0, -1), describe)) : h("p.line", cited(each, describe));
  return text.split("\n").filter(Boolean).map(line);
}

async function brief(asked, memory, me) {
  const { outcome, text, citations, reasons, review_id } = await api.post("negotiation/brief", { ...asked, memory });
  function describe(id) {
    const found = citations.find((each) => each.id === id);
    if (!found) return muted("The evidence of this brief has no such item.");
    return [h("p.text", found.text), meta(found.source, day(found.at)), sources(found.memories)];
  }
  if (outcome === "answered") return laidOut(text, describe);
  const queued =
    review_id && me.role === "operator" && h("a", { href: href("queue", { id: review_id }) }, "Open in the queue");
  return [
    h("p.notice.warn", text),
    meta(
      reasons.map((code) => badge(code, "warn")),
      queued,
    ),
  ];
}

async function playbook(asked) {
  const { origin, versions, stale } = await api.get("negotiation/playbook", asked);
  if (!versions.length) return muted("No negotiation with this vendor is on record.");
  const version = ({ text, at, memories }, n) =>
    h(
      `li.${n === versions.length - 1 ? "info" : "plain"}`,
      h("div.row", h("b", `Version ${n + 1}`), day(at)),
      h("p.text", text),
      h("details", h("summary", `Memories behind it (${memories.length})`), sources(memories)),
    );
  return [
    muted(ORIGINS[origin], stale && " The latest outcomes are not in it yet."),
    h("ol.timeline", versions.map(version).reverse()),
  ];
}

const plain = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();

/** Whether a name holds what was typed, or has a word that starts as one of its words does. */
function resembles(name, typed) {
  const starts = (text) => text.split(" ").map((word) => word.slice(0, 4));
  return (
    plain(name).includes(plain(typed)) || starts(plain(name)).some((start) => starts(plain(typed)).includes(start))
  );
}

function comparison(asked, me) {
  // One at a time: two briefs at once would each wait for the judge twice as long.
  let previous = Promise.resolve();
  const inTurn = (memory) =>
    loaded(() => (previous = previous.catch(() => null).then(() => brief(asked, memory, me))), "brief");
  return [
    h("div.columns", panel("Memory on", inTurn(true)), panel("Memory off", inTurn(false))),
    panel(
      "Playbook history",
      loaded(() => playbook(asked)),
    ),
  ];
}

async function lookUp({ vendor, user, project, exact }, me) {
  const names = await api.get("negotiation/vendors", { user, project });
  const scope = user ? { user, project: project ?? me.project } : {};
  const link = (name, text = name, more = {}) =>
    h("a", { href: href("briefs", { ...scope, vendor: name, ...more }) }, text);
  if (vendor) {
    const known = exact || names.some((name) => plain(name) === plain(vendor));
    const similar = known ? [] : names.filter((name) => resembles(name, vendor));
    if (!similar.length) return comparison({ vendor, ...scope }, me);
    return panel(
      "Did you mean",
      similar.map((name) => link(name)),
      muted(`Nothing is on record for “${vendor}”. `, link(vendor, "It is a new vendor", { exact: "yes" })),
    );
  }
  const advice = me.role === "operator" ? "Load the fictional history, or use " : "An operator adds them with ";
  if (!names.length) return empty("No negotiations on record", advice, h("code", "hindgate negotiation import"));
  return panel(
    "Vendors",
    names.map((name) => link(name)),
  );
}

export default function briefs({ me, params }) {
  const operates = me.role === "operator";
  const results = loaded(() => lookUp(params, me));
  async function sample() {
    const where = await api.post("negotiation/sample", {});
    if (results.isConnected) go("briefs", where);
  }
  const bar = form(
    "row.bar",
    (given) => go("briefs", given),
    input("Vendor", "vendor", { value: params.vendor, placeholder: "Leave empty to list them" }, "grow"),
    operates && scopeFields(me, params),
    h("button.primary", "Show"),
    operates && button("Load the fictional history", () => load(results, sample)),
  );
  return [bar, results];
}
