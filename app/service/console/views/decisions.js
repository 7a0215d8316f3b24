// Decisions by day, and the audit log behind them. One selection feeds the totals, the chart, the rows and the export.

import * as api from "../api.js";
import { button, empty, fill, form, go, h, load, loaded, panel, select, table } from "../dom.js";
import { badge, count, meta, moment, pager, pathLink, toneOf } from "../parts.js";
import { chart, period, total } from "../period.js";

const RULINGS = ["ALLOW", "MONITOR", "REQUIRE_APPROVAL", "REFER", "DENY"];
const TONES = Object.fromEntries(RULINGS.map((ruling) => [ruling, toneOf(ruling)]));
const KINDS = { gate: "Reply gate", action: "Action gate", human: "Person", external: "Outside", erasure: "Erasure" };
const FILTERS = ["action", "kind", "agent_id", "tool_name"];

const choices = (names, chosen) =>
  Object.fromEntries([["", "Any"], ...[...names, chosen].filter(Boolean).map((name) => [name, name])]);

async function verify() {
  const { entries, broken_at, problem } = await api.get("audit/verify");
  if (problem) return h("p.notice.bad", { role: "alert" }, `Entry ${broken_at} ${problem}.`);
  return h("p.notice", { role: "status" }, `The chain is intact: ${count(entries, "entry", "entries")}.`);
}

const row = ({ number, entry }) => [
  number,
  moment(entry.at),
  badge(entry.action),
  [KINDS[entry.kind], entry.stage && entry.stage !== entry.kind && h("span.muted", ` ${entry.stage}`)],
  entry.agent_id,
  entry.tool_name,
  entry.reason_codes.join(", "),
  Math.round(entry.risk_score),
  entry.kind !== "erasure" && pathLink(entry.correlation_id, { entry: number }),
];

export default function decisions({ params }) {
  const { days, fields, bounds } = period(params);
  const filters = Object.fromEntries(FILTERS.filter((name) => params[name]).map((name) => [name, params[name]]));
  const [told, names] = [h("div"), h("div.row.bar")];
  const offer = (agents, tools) =>
    fill(
      names,
      select("Agent", "agent_id", choices(agents, filters.agent_id), filters.agent_id),
      select("Tool", "tool_name", choices(tools, filters.tool_name), filters.tool_name),
    );

  async function results() {
    const found = await api.get("audit/search", { ...filters, ...bounds(), before: params.before });
    offer(found.agents, found.tools);
    if (!found.count) return empty("No decisions match", "Widen the period, or clear a filter.");
    const totals = RULINGS.map((ruling) => [badge(ruling), " ", h("b", total(found.hours, ruling).toLocaleString())]);
    const headings = ["No.", "Time", "Decision", "By", "Agent", "Tool", "Reasons", "Risk", "Request"];
    return [
      panel(
        count(found.count, "decision"),
        meta(totals.map((each) => h("span", each))),
        chart("Decisions by day", found.hours, days, TONES),
      ),
      panel("Log", table(headings, found.entries.map(row)), pager("decisions", params, "before", found.next)),
    ];
  }

  offer([], []);
  const bar = form(
    "row.bar",
    (given) => go("decisions", given),
    fields,
    select("Decision", "action", choices(RULINGS), filters.action),
    select("By", "kind", { "": "Any but erasures", ...KINDS }, filters.kind),
    names,
    h("button.primary", "Filter"),
    h("span.grow"),
    button("Export CSV", () =>
      load(told, async () => api.save("audit/export", { ...filters, ...bounds() }, "decisions.csv")),
    ),
    button("Verify the chain", () => load(told, verify)),
  );
  return [bar, told, loaded(results)];
}
