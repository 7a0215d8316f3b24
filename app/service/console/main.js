// Who is calling, and which view the address names. A view is a function from its context to nodes.

import * as api from "./api.js";
import { button, failure, fill, form, h, href, input, load, muted, panel } from "./dom.js";
import { badge } from "./parts.js";
import ask from "./views/ask.js";
import briefs from "./views/briefs.js";
import decisions from "./views/decisions.js";
import memory from "./views/memory.js";
import overview from "./views/overview.js";
import path from "./views/path.js";
import queue from "./views/queue.js";

const VIEWS = { operator: { queue, overview, path, memory, briefs, decisions, ask }, user: { ask, memory, briefs } };
const [nav, caller, main] = ["nav", "#caller", "main"].map((selector) => document.querySelector(selector));
const titled = (name) => name[0].toUpperCase() + name.slice(1);
let me = null;
let leaving = new AbortController();

function leave() {
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
}

function show() {
  if (!me) return;
  leave();
  const views = VIEWS[me.role];
  const [, wanted, query] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  const name = Object.hasOwn(views, wanted) ? wanted : Object.keys(views)[0];
  const link = (each) => h("a", { href: href(each), "aria-current": each === name && "page" }, titled(each));
  const params = Object.fromEntries(new URLSearchParams(name === wanted ? query : ""));
  document.title = `${titled(name)} · hindgate`;
  fill(nav, Object.keys(views).map(link));
  fill(main, h("h1.unseen", titled(name)), views[name]({ me, params, signal: leaving.signal }));
}

// A reload leaves nothing of one caller's for the next.
function useToken(token) {
  if (token) api.signIn(token.trim());
  else api.signOut();
  location.reload();
}

function askForToken({ detail: error }) {
  const refused = api.hasToken();
  api.signOut();
  leave();
  me = null;
  const token = input("Token", "token", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const sign = form("stack", (given) => useToken(given.token), token, h("button.primary", "Sign in"));
  const advice = muted("An API key from ", h("code", "hindgate keys add"), ", or a JWT from your provider.");
  fill(nav);
  fill(caller);
  fill(main, h("div.narrow", panel("Sign in", advice, refused && failure(error), sign)));
  token.querySelector("input").focus();
}

addEventListener("hashchange", show);
addEventListener("unauthenticated", askForToken);
load(main.appendChild(h("div")), async () => {
  me = await api.get("me");
  fill(caller, me.name, badge(me.role), api.hasToken() && button("Sign out", () => useToken(null)));
  show();
});
