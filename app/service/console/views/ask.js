// A customer's conversations, as they have them. The service keeps each one, and the address says which is open.

import * as api from "../api.js";
import { button, empty, failure, fill, form, go, h, href, input, load, muted, panel } from "../dom.js";
import { among, badge, cited, day, meta, pathLink, relative, scopeFields } from "../parts.js";

const POLL_MS = 2000;
const WAITS = { confirm: "waiting for your answer", review: "waiting for a person" };
const ACTIVITIES = {
  recalling: "Looking at what we know…",
  writing: "Writing…",
  checking: "Checking…",
  revising: "Correcting…",
  acting: "Working on it…",
  waiting: "Passing it on…",
};

// Both outlive the view, so that an operator can settle a review and come back, and no reply is lost on the way.
let lastOpen = {};
const sending = new Map();

const newId = () => crypto.getRandomValues(new BigUint64Array(2)).reduce((id, part) => id + part.toString(36), "");

async function ownSource(citation) {
  if (citation?.knowledge)
    return muted(`From our ${citation.knowledge}`, citation.source && `: ${citation.source}`, ".");
  if (!citation?.document_id) return muted("A record, or your own words in this conversation.");
  const { facts } = await api.get("memories", { document_id: citation.document_id });
  if (!facts.length) return muted("A note of ours, or a memory that has since been removed.");
  const { at, superseded_by } = facts[0];
  return [
    facts.map((fact) => h("p.text", fact.text)),
    meta("Your memory", day(at), superseded_by && badge("since superseded", "warn")),
  ];
}

function replyOf({ text, reply }, isWaiting, { me, scope, settle }) {
  const operates = me.role === "operator";
  async function describe(id) {
    if (!reply) return muted("The sources of this reply are no longer kept.");
    if (!operates) return ownSource(reply.citations.find((each) => each.id === id));
    return among((await api.get("trace", { request_id: reply.request_id, ...scope })).evidence)(id);
  }
  const choices = h("fieldset.row");
  const choose = (label, type, classes) => button(label, () => settle(reply.review_id, type, choices), classes);
  if (isWaiting && reply.outcome === "confirm") {
    const confirm = operates ? muted("Confirming is for the customer.") : choose("Confirm", "approve", "primary");
    fill(choices, confirm, choose("Decline", "reject"));
  } else if (isWaiting && operates) {
    fill(choices, h("a", { href: href("queue", { id: reply.review_id }) }, "Open in the queue"));
  }
  const about = operates
    ? reply && meta(badge(reply.outcome), pathLink(reply.request_id, scope))
    : isWaiting && meta(badge(WAITS[reply.outcome], "info"));
  return h("li.reply", h("p.text", cited(text, describe)), about, choices);
}

function threadList(who, scope, current) {
  const list = h("div.stack");
  const link = ({ id, title, at, waiting }) =>
    h(
      "li",
      h("a.excerpt", { href: href("ask", { ...who, thread: id }), "aria-current": id === current && "true" }, title),
      meta(relative(at), waiting && badge("waiting", "info")),
    );
  async function page(offset) {
    const { threads, next } = await api.get("threads", { ...scope, offset });
    const older = h("div.stack", next && button("Older", () => load(older, () => page(next))));
    return [threads.length || next || offset ? h("ul.threads", threads.map(link)) : muted("None yet."), older];
  }
  return [list, () => load(list, () => page(0))];
}

function conversation(me, who, thread, signal) {
  history.replaceState(null, "", href("ask", (lastOpen = { ...who, thread })));
  const scope = me.role === "operator" ? { user: who.user ?? me.name, project: who.project ?? me.project } : {};
  const turns = h("ol.thread", { "aria-label": "Conversation", "aria-live": "polite" });
  const [problem, progress] = [h("div"), h("div")];
  const [threads, listThreads] = threadList(who, scope, thread);
  const nothing = empty("No messages yet", "Ask something, or open an earlier thread.");
  let [shown, waits, reads, drawn] = ["", false, 0, []];

  /** Messages that are as they were keep their nodes, and so their focus, and are not read aloud again. */
  function draw({ messages, waiting, truncated }) {
    const open = (message, n) =>
      waiting.includes(message.reply?.review_id) &&
      n === messages.findLastIndex((each) => each.reply?.review_id === message.reply.review_id);
    drawn = messages.map((message, n) => {
      const key = JSON.stringify([message, open(message, n)]);
      if (drawn[n]?.key === key) return drawn[n];
      const mine = message.role === "user";
      return {
        key,
        node: mine ? h("li.said.text", message.text) : replyOf(message, open(message, n), { me, scope, settle }),
      };
    });
    const nodes = [
      ...(truncated ? [h("li.muted", "Earlier messages are no longer kept.")] : []),
      ...drawn.map((each) => each.node),
    ];
    for (const child of [...turns.children]) if (!nodes.includes(child)) child.remove();
    nodes.forEach((node, n) => turns.children[n] === node || turns.insertBefore(node, turns.children[n] ?? null));
    turns.scrollTop = turns.scrollHeight;
  }

  async function refresh() {
    const read = ++reads;
    const found = await api.get("thread", { thread_id: thread, ...scope });
    if (read !== reads || signal.aborted) return;
    waits = found.waiting.length > 0;
    if (shown === (shown = JSON.stringify(found))) return;
    draw(found);
    listThreads();
  }

  /** Whether `work` succeeded. Until the thread has been read after it, the poll keeps trying. */
  async function after(work) {
    fill(problem);
    const failed = (error) => (fill(problem, failure(error)), false);
    const succeeded = await work.then(() => true, failed);
    waits = true;
    await refresh().catch((error) => succeeded && failed(error));
    return succeeded;
  }

  async function settle(id, type, choices) {
    choices.disabled = true;
    await after(api.post(`reviews/${id}/settle`, { type }));
    choices.disabled = false;
  }

  async function follow({ message, reply, steps, working }) {
    turns.append(h("li.said.text", message), working);
    turns.scrollTop = turns.scrollHeight;
    fill(progress, me.role === "operator" && steps);
    [shown, reads] = ["", reads + 1];
    if (!(await after(reply))) compose.elements.message.value ||= message;
    working.remove();
  }

  async function send({ message }) {
    if (!message || sending.has(thread)) return;
    compose.reset();
    const steps = h("ol.steps", { "aria-label": "Progress" });
    const body = { message, thread_id: thread, request_id: newId(), agent: who.agent, ...scope };
    const [pieces, doing] = [h("p.text"), h("p.loading", "Working…")];
    // It is busy, so that a screen reader reads the finished reply once, and not each piece as well.
    const working = h("li.reply", { "aria-busy": "true" }, doing);
    const listeners = {
      progress: ({ node }) => steps.append(h("li", node)),
      activity: ({ activity }) => fill(doing, ACTIVITIES[activity]),
      text({ text }) {
        pieces.append(text);
        doing.before(pieces);
        working.scrollIntoView({ block: "nearest" });
      },
    };
    const reply = api.ask(body, listeners).finally(() => sending.delete(thread));
    sending.set(thread, { message, reply, steps, working });
    await follow(sending.get(thread));
  }

  const compose = form(
    "row.bar",
    send,
    input("Message", "message", { required: true }, "grow"),
    h("button.primary", "Send"),
  );
  const poll = () => waits && !sending.has(thread) && refresh().catch(() => null); // the next one tries again
  const timer = setInterval(poll, POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  if (sending.has(thread)) follow(sending.get(thread));
  else after(Promise.resolve());

  const start = button("New thread", () => go("ask", { ...who, thread: newId() }));
  return h("div.split", panel("Ask", turns, nothing, progress, problem, compose), panel("Threads", start, threads));
}

export default function ask({ me, params, signal }) {
  const { thread = newId(), ...who } = Object.keys(params).length ? params : lastOpen;
  let open = new AbortController();
  function showing() {
    open.abort();
    open = new AbortController();
    return AbortSignal.any([signal, open.signal]);
  }
  const agent = input("Agent", "agent", { value: who.agent ?? "assistant", required: true });
  const speakingAs = form("row.bar", () => {}, scopeFields(me, who), agent);
  const talk = h("div", conversation(me, who, thread, showing()));
  speakingAs.addEventListener("change", () => {
    if (!speakingAs.reportValidity()) return;
    fill(talk, conversation(me, Object.fromEntries(new FormData(speakingAs)), newId(), showing()));
  });
  return [me.role === "operator" && speakingAs, talk];
}
