// A conversation as the customer has it, and a place to add to their memory.

import * as api from "../api.js";
import { button, empty, failure, field, fill, form, h, href, input, muted, panel, select } from "../dom.js";
import { among, badge, cited, meta, pathLink, scopeFields } from "../parts.js";

const POLL_MS = 2000;
const KINDS = { user: ["fact", "constraint"], operator: ["fact", "constraint", "decision"] };

// The conversation outlives the view, so that an operator can settle its review and come back.
const turns = h("ol.thread", { "aria-label": "Conversation", "aria-live": "polite" });
let talk = { thread_id: undefined, who: {}, waiting: null };
let lastEvent = 0;

function restart(who) {
  talk = { thread_id: undefined, who, waiting: null };
  fill(turns);
}

function describer(reply, me, scope) {
  return async (id) => {
    if (me.role === "operator")
      return among((await api.get("trace", { request_id: reply.request_id, ...scope })).evidence)(id);
    const source = reply.citations.find((each) => each.id === id)?.document_id;
    return muted(
      source ? ["Your memory ", h("code", source), "."] : "A record, or your own words in this conversation.",
    );
  };
}

function showReply(reply, me, into = turns.appendChild(h("li.reply"))) {
  const { agent, ...scope } = talk.who;
  const operates = me.role === "operator";
  const choices = h("fieldset.row");

  async function settle(type) {
    choices.disabled = true;
    try {
      const next = await api.post(`reviews/${reply.review_id}/settle`, { type });
      if (talk.waiting?.id === reply.review_id) showReply(next, me);
    } catch (error) {
      choices.disabled = false;
      into.append(failure(error));
    }
  }

  if (reply.outcome === "confirm") {
    const confirm = !operates && button("Confirm", () => settle("approve"), "primary");
    fill(
      choices,
      confirm,
      button("Decline", () => settle("reject")),
      operates && muted("Confirming is for the customer."),
    );
  } else if (reply.review_id && operates) {
    fill(choices, h("a", { href: href("queue", { id: reply.review_id }) }, "Open in the queue"));
  }
  talk.waiting?.choices.remove();
  talk.waiting = reply.review_id && { id: reply.review_id, choices };
  talk.thread_id = reply.thread_id;
  const about = meta(badge(reply.outcome), operates && pathLink(reply.request_id, scope));
  into.prepend(h("p.text", cited(reply.text, describer(reply, me, scope))), about, choices);
  turns.scrollTop = turns.scrollHeight;
}

async function send(message, me) {
  const mine = talk;
  const [steps, working] = [h("ol.steps", { "aria-label": "Progress" }), h("p.loading", "Working…")];
  const answer = h("li.reply", steps, working);
  turns.append(h("li.said.text", message), answer);
  turns.scrollTop = turns.scrollHeight;
  try {
    const reply = await api.ask({ message, thread_id: talk.thread_id, ...talk.who }, (node) =>
      steps.append(h("li", node)),
    );
    if (mine === talk) showReply(reply, me, answer);
    return true;
  } catch (error) {
    answer.append(failure(error));
    return false;
  } finally {
    working.remove();
  }
}

async function outcomeOf(id, me) {
  if (me.role === "operator") return (await api.get(`reviews/${id}`)).review.reply; // their feed holds everyone's
  const events = await api.get("events", { after: lastEvent, limit: 1000 });
  lastEvent = events.at(-1)?.id ?? lastEvent;
  return events.find((event) => event.review_id === id && event.type === "settled")?.reply;
}

async function catchUp(me) {
  const { waiting } = talk;
  if (!waiting || turns.querySelector(".loading, :disabled")) return;
  const reply = await outcomeOf(waiting.id, me).catch(() => null); // the next poll tries again
  if (reply && talk.waiting === waiting && !turns.querySelector(".loading, :disabled")) showReply(reply, me);
}

function remembering(me) {
  const told = h("div", { role: "status" });
  async function remember(note, element) {
    const { agent, ...scope } = talk.who;
    fill(told, h("p.loading", "Remembering…"));
    try {
      const [stored] = await api.post("remember", { ...note, ...scope });
      element.reset();
      fill(told, h("p.notice", `Remembered as a ${stored.kind}: `, h("code", stored.document_id)));
    } catch (error) {
      fill(told, failure(error));
    }
  }
  const text = h("textarea", {
    name: "text",
    rows: 3,
    required: true,
    placeholder: "Our staging database is on port 6432.",
  });
  const kind = select("Kind", "kind", Object.fromEntries(KINDS[me.role].map((each) => [each, each])));
  const fields = [field("Something to remember", text), h("div.row.bar", kind, h("button", "Remember"))];
  return panel("Remember", form("stack", remember, fields), told);
}

function speakingAs(me) {
  const agent = input("Agent", "agent", { value: talk.who.agent ?? "assistant", required: true });
  const fields = form("row.bar", () => {}, scopeFields(me, talk.who), agent);
  const read = () => Object.fromEntries(new FormData(fields));
  fields.addEventListener("change", () => restart(read()));
  talk.who = read();
  return fields;
}

export default function ask({ me, signal }) {
  const timer = setInterval(() => catchUp(me), POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  catchUp(me);
  async function submit({ message }, element) {
    if (!message) return;
    element.reset();
    if (!(await send(message, me))) element.elements.message.value ||= message;
  }
  const buttons = [h("button.primary", "Send"), button("New thread", () => restart(talk.who))];
  const compose = form("row.bar", submit, input("Message", "message", { required: true }, "grow"), buttons);
  const nothing = empty("No messages yet", "Remember something, then ask about it.");
  return [
    me.role === "operator" && speakingAs(me),
    h("div.split", panel("Ask", turns, nothing, compose), remembering(me)),
  ];
}
