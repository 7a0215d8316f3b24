// Decisions by day, and the audit log behind them.

import * as api from "../api.js";
import { button, empty, form, go, h, input, load, loaded, muted, panel, select, svg, table } from "../dom.js";
import { badge, meta, moment, pathLink, toneOf } from "../parts.js";

const RULINGS = ["ALLOW", "MONITOR", "REQUIRE_APPROVAL", "REFER", "DENY"];
const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year" };
const [DAY_MS, MOST] = [86_400_000, 200];
const [HEIGHT, LEFT, TOP] = [140, 44, 10];

const sum = (numbers) => numbers.reduce((total, each) => total + (each ?? 0), 0);

function chart(counts, days) {
  const width = Math.max(280, document.querySelector("main").clientWidth - 64);
  const dates = Array.from({ length: days }, (_, n) =>
    new Date(Date.now() - (days - 1 - n) * DAY_MS).toISOString().slice(0, 10),
  );
  const most = 2 * Math.ceil(Math.max(...Object.values(counts).map((day) => sum(Object.values(day)))) / 2);
  const slot = (width - LEFT) / days;
  const y = (count) => TOP + HEIGHT * (1 - count / most);
  const rule = (count) => [
    svg("line", { x1: LEFT, x2: width, y1: y(count), y2: y(count) }),
    svg("text", { x: LEFT - 8, y: y(count) + 4, "text-anchor": "end" }, count),
  ];
  const bar = (date, n) => {
    let below = 0;
    return RULINGS.filter((ruling) => counts[date]?.[ruling]).map((ruling) => {
      const count = counts[date][ruling];
      const box = {
        x: LEFT + slot * (n + 0.15),
        width: slot * 0.7,
        y: y((below += count)),
        height: (HEIGHT * count) / most,
      };
      return svg(`rect.${toneOf(ruling)}`, box, svg("title", `${date}: ${count} ${ruling}`));
    });
  };
  const every = Math.ceil(70 / slot);
  const label = (date, n) =>
    (days - 1 - n) % every === 0 &&
    svg(
      "text",
      { x: Math.min(width - 18, LEFT + slot * (n + 0.5)), y: TOP + HEIGHT + 18, "text-anchor": "middle" },
      date.slice(5),
    );
  const frame = { viewBox: `0 0 ${width} ${TOP + HEIGHT + 24}`, role: "img", "aria-label": "Decisions by day" };
  return svg("svg.chart", frame, [0, most / 2, most].map(rule), dates.map(bar), dates.map(label));
}

async function daily(days) {
  const counts = await api.get("audit/daily", { days });
  if (!Object.keys(counts).length)
    return empty("No decisions in this period", "Each one is counted here as it is made.");
  const total = (ruling) => h("span", badge(ruling), " ", h("b", sum(Object.values(counts).map((day) => day[ruling]))));
  return panel("All decisions by day (UTC)", meta(RULINGS.map(total)), chart(counts, days));
}

async function verify() {
  const { entries, broken_at, problem } = await api.get("audit/verify");
  if (problem) return h("p.notice.bad", { role: "alert" }, `Entry ${broken_at} ${problem}.`);
  return h("p.notice", { role: "status" }, `The chain is intact: ${entries} entries.`);
}

async function log(filters, days) {
  const since = new Date((Math.floor(Date.now() / DAY_MS) - days + 1) * DAY_MS).toISOString();
  const found = await api.get("audit", { ...filters, since, limit: MOST });
  if (!found.length) return empty("No entry matches", "Widen the period, or clear a filter.");
  const row = ({ number, entry }) => [
    number,
    moment(entry.at),
    badge(entry.action),
    `${entry.kind} ${entry.stage === entry.kind ? "" : entry.stage}`,
    entry.agent_id,
    entry.tool_name,
    entry.reason_codes.join(", "),
    Math.round(entry.risk_score),
    entry.kind !== "erasure" && pathLink(entry.correlation_id),
  ];
  const headings = ["No.", "Time", "Decision", "By", "Agent", "Tool", "Reasons", "Risk", "Request"];
  return panel("Log", table(headings, found.map(row)), found.length === MOST && muted(`These are the newest ${MOST}.`));
}

export default function decisions({ params: { days: asked, ...filters } }) {
  const days = Object.hasOwn(PERIODS, asked) ? Number(asked) : 30;
  const verified = h("div");
  const bar = form(
    "row.bar",
    (given) => go("decisions", given),
    select("Period", "days", PERIODS, String(days)),
    select(
      "Decision",
      "action",
      { "": "Any", ...Object.fromEntries(RULINGS.map((each) => [each, each])) },
      filters.action,
    ),
    input("Agent", "agent_id", { value: filters.agent_id }),
    input("Tool", "tool_name", { value: filters.tool_name }),
    h("button.primary", "Filter"),
    h("span.grow"),
    button("Verify the chain", () => load(verified, verify)),
  );
  return [bar, verified, loaded(() => daily(days)), loaded(() => log(filters, days))];
}
