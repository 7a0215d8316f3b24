// The queue's side: its filters, its counts, and one page of reviews.

import * as api from "../api.js";
import { button, fill, h, input, muted, select } from "../dom.js";
import { badge, relative } from "../parts.js";

const PAGE = 50;
const TYPING_MS = 250;
const KINDS = {
  "": "All for an operator",
  action: "Actions",
  effect: "Writes that may have run",
  draft: "Drafts",
  question: "Questions",
  confirm: "Awaiting the customer",
};
const FILTERS = ["search", "kind", "tool", "order"];

/** `choose(id)` opens a review, and `moved()` says that the filters or the page have changed. */
export default function sideList(params, choose, moved) {
  const list = h("ul.waiting", { "aria-label": "Open reviews" });
  const [count, others, pager] = [h("h2"), muted(), h("div.row.pager")];
  let [offset, typing, round, chosen, drawn] = [Number(params.offset) || 0, 0, 0];
  let page = { rows: [] };

  function turnTo(start) {
    offset = start;
    moved();
  }

  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(turnTo, target.name === "search" ? TYPING_MS : 0, 0);
  }

  const search = { type: "search", value: params.search, maxlength: 200, "aria-keyshortcuts": "/" };
  const filters = h(
    "form.filters",
    { oninput, onsubmit: (event) => event.preventDefault() },
    count,
    others,
    input("Search by customer or text", "search", search),
    select("Kind", "kind", KINDS, params.kind),
    select("Tool", "tool", { "": "Any", ...(params.tool && { [params.tool]: params.tool }) }, params.tool),
    select("Order", "order", { "": "Oldest first", expiry: "Expiring first" }, params.order),
  );

  function query() {
    const given = [...FILTERS.map((name) => [name, filters.elements[name].value.trim()]), ["offset", offset]];
    return Object.fromEntries(given.filter(([, value]) => value));
  }

  function row(each, n) {
    const byExpiry = query().order && each.kind !== "effect";
    const time = byExpiry ? h("span.muted", "ends ", relative(each.expires_at)) : relative(each.opened_at);
    const current = each.id === chosen;
    const reachable = current || (n === 0 && !page.rows.some(({ id }) => id === chosen));
    return h(
      "li",
      h(
        "button",
        { type: "button", "aria-current": current && "true", tabindex: reachable ? 0 : -1, onclick: () => choose(each.id) },
        h("span.row", badge(each.kind), h("b.grow", each.scope.user), time),
        h("span.clamp", each.message),
        each.viewers.length > 0 && h("span.who", `Open with ${each.viewers.join(", ")}`),
      ),
    );
  }

  function drawRows() {
    const hadFocus = list.contains(document.activeElement);
    fill(list, page.rows.map(row));
    if (hadFocus) list.querySelector("[tabindex='0']")?.focus();
  }

  function draw() {
    const { confirm = 0, ...ours } = page.kinds;
    fill(count, `${Object.values(ours).reduce((sum, n) => sum + n, 0).toLocaleString()} waiting for an operator`);
    fill(others, `${confirm.toLocaleString()} awaiting the customer`);
    const tools = filters.elements.tool;
    const known = [...tools.options].map((option) => option.value);
    tools.append(...Object.keys(page.tools).filter((name) => !known.includes(name)).map((name) => h("option", name)));
    const [back, on] = [button("Previous", () => turnTo(Math.max(0, offset - PAGE))), button("Next", () => turnTo(offset + PAGE))];
    [back.disabled, on.disabled] = [offset === 0, offset + PAGE >= page.matching];
    const range = `${offset + 1}–${offset + page.rows.length} of ${page.matching.toLocaleString()}`;
    fill(pager, page.matching > 0 && [back, h("span.muted", range), on]);
    drawRows();
  }

  /** A page that has emptied gives way to the last one. A newer read wins. */
  async function refresh() {
    const mine = ++round;
    const found = await api.get("queue", { ...query(), limit: PAGE });
    if (mine !== round) return;
    if (offset > 0 && offset >= found.matching) {
      offset = Math.max(0, Math.ceil(found.matching / PAGE) - 1) * PAGE;
      return refresh();
    }
    page = found;
    const now = JSON.stringify([page, query()]);
    if (now !== drawn) draw();
    else if (!list.matches(":hover, :focus-within")) drawRows();
    drawn = now;
  }

  function mark(id) {
    chosen = id;
    drawRows();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  const ids = () => page.rows.map((each) => each.id);
  return { element: h("aside.panel", filters, list, pager), query, refresh, mark, ids };
}
