// A buyer's brief with memory on and off, and how the vendor's playbook came to be.

import * as api from "../api.js";
import { button, empty, form, go, h, href, input, load, loaded, muted, panel } from "../dom.js";
import { badge, cited, day, meta, scopeFields } from "../parts.js";

const ORIGINS = { scoreboard: "Derived from the scoreboard.", mental_model: "Written by Hindsight's mental model." };

const sources = (memories) => memories.map((each) => h("blockquote", day(each.at), ` ${each.text}`));

function laidOut(text, describe) {
  const line = (each) => (each.endsWith(":") ? h("h3", each.slice(0, -1)) : h("p.line", cited(each, describe)));
  return text.split("\n").filter(Boolean).map(line);
}

async function brief(asked, memory) {
  const { outcome, text, citations, reasons, review_id } = await api.post("negotiation/brief", { ...asked, memory });
  function describe(id) {
    const found = citations.find((each) => each.id === id);
    if (!found) return muted("The evidence of this brief has no such item.");
    return [h("p.text", found.text), meta(found.source, day(found.at)), sources(found.memories)];
  }
  if (outcome === "answered") return laidOut(text, describe);
  const queued = review_id && h("a", { href: href("queue", { id: review_id }) }, "Open in the queue");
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

async function vendors(scope) {
  const names = await api.get("negotiation/vendors", scope);
  if (!names.length) {
    return empty(
      "No negotiations on record",
      "Load the fictional history, or use ",
      h("code", "hindgate negotiation import"),
    );
  }
  return panel(
    "Vendors",
    names.map((vendor) => h("a", { href: href("briefs", { ...scope, vendor }) }, vendor)),
  );
}

function comparison(asked) {
  // One at a time: two briefs at once would each wait for the judge twice as long.
  let previous = Promise.resolve();
  const inTurn = (memory) =>
    loaded(() => (previous = previous.catch(() => null).then(() => brief(asked, memory))), "brief");
  return [
    h("div.columns", panel("Memory on", inTurn(true)), panel("Memory off", inTurn(false))),
    panel(
      "Playbook history",
      loaded(() => playbook(asked)),
    ),
  ];
}

export default function briefs({ me, params }) {
  const { vendor, ...scope } = params;
  const results = h("div.stack", vendor ? comparison(params) : loaded(() => vendors(scope)));
  async function sample() {
    const where = await api.post("negotiation/sample", {});
    if (results.isConnected) go("briefs", where);
  }
  const bar = form(
    "row.bar",
    (given) => go("briefs", given),
    input("Vendor", "vendor", { value: vendor, placeholder: "Leave empty to list them" }, "grow"),
    scopeFields(me, params),
    h("button.primary", "Show"),
    button("Load the fictional history", () => load(results, sample)),
  );
  return [bar, results];
}
