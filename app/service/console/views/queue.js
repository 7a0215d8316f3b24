// What waits for a person. The open review changes only by the operator's own hand.

import * as api from "../api.js";
import { empty, failure, fill, h, href, load, loaded } from "../dom.js";
import { badge, relative } from "../parts.js";
import review from "./review.js";

const REFRESH_MS = 5000;
const MOST = 200;
const HINTS = { j: "next", k: "previous", a: "approve", e: "edit", r: "reject" };

export default function queue({ params, signal }) {
  const [list, count, detail] = [h("ul.waiting", { "aria-label": "Open reviews" }), h("h2"), h("div.stack")];
  const [told, trouble] = [h("div", { role: "status" }), h("div")];
  const settledHere = new Set();
  let reviews = [];
  let chosen;

  const place = () => reviews.findIndex((each) => each.id === chosen);

  function row(each) {
    const onclick = () => choose(each.id);
    const head = h("span.row", badge(each.kind), h("b.grow", each.scope.user), relative(each.opened_at));
    const text = h("span.clamp", each.case.request.message);
    return h("li", h("button", { type: "button", "aria-current": each.id === chosen && "true", onclick }, head, text));
  }

  function drawList() {
    const hadFocus = list.contains(document.activeElement);
    fill(count, `${reviews.length}${reviews.length === MOST ? "+" : ""} waiting`);
    fill(list, reviews.map(row));
    if (hadFocus) list.querySelector("[aria-current]")?.focus();
  }

  function choose(id) {
    if (signal.aborted) return;
    chosen = id;
    history.replaceState(null, "", href("queue", id && { id }));
    drawList();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    const advice = ["Held drafts and actions appear here. ", h("a", { href: href("ask") }, "Ask something")];
    load(detail, async () =>
      id ? review(await api.get(`reviews/${encodeURIComponent(id)}`), settled) : empty("Nothing is waiting", advice),
    );
  }

  async function settled(done, verb, reply) {
    const index = Math.max(0, place());
    settledHere.add(done.id);
    reviews = reviews.filter((each) => each.id !== done.id);
    fill(told, h("p.notice", h("b", `${verb}. `), `${done.scope.user} is told: ${reply.text}`));
    if (chosen === done.id) choose((reviews[index] ?? reviews.at(-1))?.id);
    else drawList();
    await refresh();
  }

  async function refresh() {
    try {
      const found = (await api.get("reviews", { limit: MOST })).filter((each) => !settledHere.has(each.id));
      const changed = found.map((each) => each.id).join() !== reviews.map((each) => each.id).join();
      reviews = found;
      fill(trouble);
      if (changed && !chosen) choose(reviews[0]?.id);
      else if (changed || !list.matches(":hover, :focus-within")) drawList();
    } catch (error) {
      fill(trouble, failure(error));
    }
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(HINTS, event.key)) return;
    // An edit under way is not thrown away by a stray key, wherever the focus is.
    if (event.target.closest("input, textarea, select") || document.querySelector("dialog, .editor")) return;
    event.preventDefault();
    const step = { j: 1, k: -1 }[event.key];
    if (step && reviews[place() + step]) choose(reviews[place() + step].id);
    if (!step && !event.repeat) detail.querySelector(`[aria-keyshortcuts="${event.key}"]`)?.click();
  }

  const timer = setInterval(() => document.hidden || !list.isConnected || refresh(), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("keydown", onKey, { signal });
  const hints = h(
    "p.hints",
    Object.entries(HINTS).map(([key, does]) => h("span", h("kbd", key), does)),
  );
  return loaded(async () => {
    reviews = await api.get("reviews", { limit: MOST });
    choose(params.id ?? reviews[0]?.id);
    return h("div.queue", h("aside.panel", count, list), h("div.stack", trouble, told, detail, hints));
  });
}
