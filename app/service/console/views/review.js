// One review: its conversation, what is held, the reasons, the evidence and the current record.

import { h, muted, panel, table } from "../dom.js";
import { among, badge, cited, evidenceItem, meta, objections, pathLink, problem, relative, tree } from "../parts.js";
import { readable } from "./review-arguments.js";
import controls from "./review-controls.js";
import { decision } from "./review-decision.js";

const KINDS = {
  question: { title: "Held question", note: "Approve to have a draft written, or edit to answer it yourself." },
  draft: { title: "Withheld draft", note: "The customer has not seen this." },
  action: { title: "Proposed action", note: "It is checked again against the record before it runs." },
  confirm: { title: "Awaits the customer", note: "Only the customer can confirm it. You can reject it." },
  effect: { title: "Did this happen?", note: "Approve if it did, reject if it did not." },
};
const TURNS_SHOWN = 4;

function noteOn({ kind, case: { draft, sent_chars } }) {
  if (kind !== "draft" || !sent_chars) return KINDS[kind].note;
  return `The customer has read only the start: “${[...draft].slice(0, sent_chars).join("")}”`;
}

const doubt = (action) =>
  action.status === "unknown" &&
  h("p.notice.warn", "This may have run. Idempotency key ", h("code", action.key || action.version), `. ${action.result}`);

const heldCall = ({ action, money }, isOpen) => [
  h("p.held", action.description),
  isOpen && doubt(action),
  h("code", action.call.name),
  tree(readable(action.call.args, money)),
];

function held({ review, action, passages, money, others }, describe) {
  const isOpen = review.status === "open";
  if (others.length) return h("ol", [{ action, money }, ...others].map((each) => h("li", heldCall(each, isOpen))));
  if (action) return heldCall({ action, money }, isOpen);
  const passage = ({ text, problems }) =>
    problems.length ? h("mark", { title: problems.join(", ") }, cited(text, describe)) : cited(text, describe);
  return passages.length > 0 && h("p.held.text", passages.map(passage));
}

function record({ review, action, current }) {
  if (!current) return muted("No action is proposed, so no record applies.");
  const { version, ...fields } = current.record;
  const isOpen = review.status === "open";
  const changed = isOpen && action.status === "proposed" && current.version !== action.version;
  return [
    changed && h("p.notice.warn", "The record has changed since this was held."),
    isOpen && meta(["checked now: ", badge(current.verdict)]),
    isOpen && current.verdict === "deny" && h("ul.reasons", objections(current)),
    Object.keys(fields).length ? tree(fields) : muted("This tool has no record."),
  ];
}

function reasons({ review, action, faults, nearest }, describe) {
  function fault(claim) {
    const [item, near] = [problem(claim, describe), nearest.find((each) => each.claim === claim.text)];
    if (near) item.append(h("p.nearest", h("span.muted", `Closest evidence (${near.id}): `), near.text));
    return item;
  }
  const found = action ? objections(action) : faults.map(fault);
  const decided = (each) => [each.stage, badge(each.outcome), each.confidence.toFixed(2)];
  return [
    h("ul.reasons", found.length ? found : review.reasons.slice(0, action ? 1 : undefined).map((code) => h("li", badge(code, "warn")))),
    action?.precedents.length > 0 && [h("h3", "Recent denials of this tool"), action.precedents.map((p) => muted(p))],
    review.case.decisions.length > 0 && table(["Stage", "Decision", "Confidence"], review.case.decisions.map(decided)),
  ];
}

const since = (message) => h(`p.text${message.doubtful ? ".notice.warn" : ""}`, h("span.muted", "Customer, since then: "), message.text);

function conversation({ dialogue, message }) {
  const turn = (each) => h("p.text", h("span.muted", each.role === "user" ? "Customer: " : "Agent: "), each.text);
  const earlier = dialogue.slice(0, -TURNS_SHOWN);
  return [
    earlier.length > 0 && h("details", h("summary", `${earlier.length} earlier turns`), earlier.map(turn)),
    dialogue.slice(-TURNS_SHOWN).map(turn),
    h("p.message.text", message),
  ];
}

/** `settled(id, error)` is called after each attempt to settle it that the service has not simply refused. */
export default function review(full, settled) {
  const { id, kind, scope, status, opened_at, expires_at } = full.review;
  const { request } = full.review.case;
  const describe = among(full.evidence);
  const isOpen = status === "open";
  const about = meta(
    `${scope.user} in ${scope.project}`,
    h("span", "opened ", relative(opened_at)),
    isOpen && kind !== "effect" && h("span", "expires ", relative(expires_at)),
    h("code", id),
    pathLink(request.id, scope),
  );
  const evidence = h(
    "ul",
    full.evidence.map((item) => evidenceItem(item)),
  );
  return [
    h("header.subject", conversation(request), full.review.later.map(since), about),
    isOpen
      ? panel(KINDS[kind].title, held(full, describe), muted(noteOn(full.review)), controls(full, settled))
      : [panel("Decision", decision(full)), panel("What was held", held(full, describe))],
    h(
      "div.columns",
      panel("Reasons", reasons(full, describe)),
      panel("Evidence", full.evidence.length ? evidence : muted("Nothing was recalled.")),
      panel("Current record", record(full)),
    ),
  ];
}
