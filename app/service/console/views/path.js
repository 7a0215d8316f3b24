// A request's way through the graph, from the audit log.

import * as api from "../api.js";
import { empty, form, go, h, input, loaded, muted, panel, table } from "../dom.js";
import {
  among,
  badge,
  cited,
  evidenceItem,
  meta,
  moment,
  objections,
  pathLink,
  problem,
  score,
  toneOf,
} from "../parts.js";

function stop({ node, at, note, decision, action }, describe) {
  const faults = decision?.claims.filter((claim) => claim.problem) ?? [];
  const reasons = [...(action ? objections(action) : []), ...faults.map((claim) => problem(claim, describe))];
  const codes = decision && [
    ...(reasons.length ? [] : decision.reasons),
    ...decision.monitored.map((c) => `monitored: ${c}`),
  ];
  const took = decision && h("span.took", `${decision.elapsed_ms.toFixed(1)} ms`);
  return h(
    `li.${toneOf(decision?.outcome ?? node)}`,
    h("div.row", h("b", node), decision && badge(decision.outcome), h("span.grow"), took, moment(at)),
    note && h("p.text", cited(note, describe)),
    action && h("p.text", h("code", action.call.name), " ", action.description),
    decision &&
      meta(
        decision.judge,
        score("confidence", decision.confidence),
        codes.map((code) => badge(code)),
      ),
    reasons.length > 0 && h("ul.reasons", reasons),
  );
}

async function trace({ id, ...scope }) {
  const { erased, message, evidence, stops, scope: whose } = await api.get("trace", { request_id: id, ...scope });
  return [
    erased && h("p.notice.warn", "This request's text was erased. Its decisions remain."),
    whose && h("header.subject", h("p.message.text", message), meta(`${whose.user} in ${whose.project}`)),
    h(
      "div.split",
      panel(
        "Path",
        h(
          "ol.timeline",
          stops.map((each) => stop(each, among(evidence))),
        ),
      ),
      panel(
        "Evidence",
        evidence.length
          ? h(
              "ul",
              evidence.map((item) => evidenceItem(item)),
            )
          : muted("None."),
      ),
    ),
  ];
}

async function recent() {
  const last = new Map();
  for (const { entry } of await api.get("audit", { limit: 200 })) {
    if (entry.kind !== "erasure" && !last.has(entry.correlation_id)) last.set(entry.correlation_id, entry);
  }
  if (!last.size) return empty("No requests yet", "Each request's path appears here once it has been decided on.");
  const row = ([id, entry]) => [pathLink(id, {}, h("code", id)), moment(entry.at), entry.agent_id, badge(entry.action)];
  return panel("Recent requests", table(["Request", "Time", "Agent", "Last decision"], [...last].map(row)));
}

export default function path({ params }) {
  const id = input("Request id", "id", { value: params.id, required: true }, "grow");
  return [
    form("row.bar", (given) => go("path", given), id, h("button.primary", "Show path")),
    loaded(() => (params.id ? trace(params) : recent())),
  ];
}
