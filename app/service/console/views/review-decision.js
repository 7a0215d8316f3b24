// What became of a review: who decided it, and what then happened. An approval is not yet a payment.

import { h, muted } from "../dom.js";
import { badge, tree } from "../parts.js";
import { readable } from "./review-arguments.js";

const FATES = {
  executed: ["Done", "good"],
  failed: ["It failed, and changed nothing", "bad"],
  unknown: ["It may have run", "warn"],
  denied: ["Not done: a rule denied it when it was checked again", "bad"],
  rejected: ["Not done", "plain"],
  dropped: ["Not done", "plain"],
  waiting: ["Not done yet: it needs another approval", "warn"],
};
const UNDECIDED = { expired: "It expired with no decision.", void: "The customer moved on, so it was withdrawn." };

/** `me` is the name to put as "you". */
export function verdict({ status, actor }, me) {
  if (!actor) return UNDECIDED[status];
  const who = actor.name === me ? "you" : actor.role === "operator" ? actor.name : "the customer";
  return `${status[0].toUpperCase()}${status.slice(1)} by ${who}.`;
}

export function result({ scope, reply, case: { actions } }) {
  if (!reply) return muted("The request has not finished yet. The decision stands, and the service will carry it out.");
  const held = actions.findIndex((each) => ["proposed", "unknown"].includes(each.status));
  const calls = held < 0 ? [] : reply.calls.filter((call, n) => n === held || call.description);
  return [
    calls.map((call) => h("p", badge(...FATES[call.status]), " ", call.description)),
    reply.text && h("p.text", h("span.muted", `${scope.user} is told: `), reply.text),
  ];
}

export function decision({ review, money }) {
  const { message, share, args, text } = review.settlement ?? {};
  return [
    h("p.held", verdict(review)),
    message && h("p.text", h("span.muted", share ? "Note, sent to the customer: " : "Note: "), message),
    args && [muted("With these arguments:"), tree(readable(args, money))],
    text && h("p.text", h("span.muted", "Rewritten as: "), text),
    result(review),
  ];
}
