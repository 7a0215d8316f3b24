// A range of the reader's own calendar days: its fields, its bounds, and a bar for each day.

import { input, svg } from "./dom.js";

const [USUAL_DAYS, MOST_DAYS] = [30, 366];
const [HEIGHT, LEFT, TOP] = [140, 44, 10];

export const sum = (numbers) => numbers.reduce((total, each) => total + (each ?? 0), 0);
export const total = (hours, name) => sum(Object.values(hours).map((counts) => counts[name]));

const shifted = (date, days) => new Date(date.getFullYear(), date.getMonth(), date.getDate() + days);
const named = (date) =>
  [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => String(part).padStart(2, "0")).join("-");

function parsed(text) {
  const date = new Date(`${text}T00:00`);
  return named(date) === text ? date : null;
}

/** The days from `from` to `to`, both included. By default, the last thirty. */
export function period({ from, to }) {
  const last = parsed(to) ?? new Date();
  const first = parsed(from) ?? shifted(last, 1 - USUAL_DAYS);
  const days = [];
  while (days.length <= MOST_DAYS && shifted(first, days.length) <= last) days.push(named(shifted(first, days.length)));
  return {
    days,
    fields: [
      input("From", "from", { type: "date", value: named(first), required: true }),
      input("To", "to", { type: "date", value: named(last), required: true }),
    ],
    bounds() {
      if (!days.length) throw new Error("The period ends before it starts. Choose a later “To”.");
      if (days.length > MOST_DAYS) throw new Error("Choose a period of a year or less.");
      return { since: first.toISOString(), until: shifted(last, 1).toISOString() };
    },
  };
}

/** `hours` maps each hour's start to counts by name. `tones` gives the names' colours, from the bottom up. */
export function chart(title, hours, days, tones) {
  const counts = Object.fromEntries(days.map((day) => [day, {}]));
  for (const [hour, found] of Object.entries(hours)) {
    const day = counts[named(new Date(hour))];
    for (const [name, count] of Object.entries(found)) day[name] = (day[name] ?? 0) + count;
  }
  const width = Math.max(280, document.querySelector("main").clientWidth - 64);
  const most = 2 * Math.ceil(Math.max(1, ...Object.values(counts).map((day) => sum(Object.values(day)))) / 2);
  const slot = (width - LEFT) / days.length;
  const thick = Math.min(slot * 0.7, 80);
  const middle = (n) => LEFT + slot * (n + 0.5);
  const y = (count) => TOP + HEIGHT * (1 - count / most);
  const rule = (count) => [
    svg("line", { x1: LEFT, x2: width, y1: y(count), y2: y(count) }),
    svg("text", { x: LEFT - 8, y: y(count) + 4, "text-anchor": "end" }, count),
  ];
  const bar = (day, n) => {
    let below = 0;
    return Object.keys(tones)
      .filter((name) => counts[day][name])
      .map((name) => {
        const count = counts[day][name];
        const box = { x: middle(n) - thick / 2, width: thick, y: y((below += count)), height: (HEIGHT * count) / most };
        return svg(`rect.${tones[name]}`, box, svg("title", `${day}: ${count} ${name}`));
      });
  };
  const every = Math.ceil(70 / slot);
  const label = (day, n) =>
    (days.length - 1 - n) % every === 0 &&
    svg("text", { x: Math.min(width - 18, middle(n)), y: TOP + HEIGHT + 18, "text-anchor": "middle" }, day.slice(5));
  const frame = { viewBox: `0 0 ${width} ${TOP + HEIGHT + 24}`, role: "img", "aria-label": title };
  return svg("svg.chart", frame, [0, most / 2, most].map(rule), days.map(bar), days.map(label));
}
