// One review: what is held, the evidence, the current record and the reasons, and the verdict's controls.

import * as api from "../api.js";
import { button, failure, field, fill, form, h, input, muted, panel, table } from "../dom.js";
import { among, badge, cited, evidenceItem, meta, objections, pathLink, problem, relative, tree } from "../parts.js";

const KINDS = {
  question: { title: "Held question", note: "Approve to have a draft written, or edit to answer it yourself." },
  draft: { title: "Withheld draft", note: "The customer has not seen this." },
  action: { title: "Proposed action", note: "It is checked again against the record before it runs." },
  confirm: {
    title: "Awaits the customer",
    note: "Only the customer can confirm it. You can reject it.",
    only: ["reject"],
  },
  effect: { title: "Did this happen?", note: "Approve if it did, reject if it did not.", only: ["approve", "reject"] },
};
const VERDICTS = { approve: ["Approve", "Approved"], edit: ["Edit", "Edited"], reject: ["Reject", "Rejected"] };

const doubt = (action) =>
  action.status === "unknown" &&
  h("p.notice.warn", "This may have run. Idempotency key ", h("code", action.key || action.version), `. ${action.result}`);

function held({ action, passages }, describe) {
  if (action) return [h("p.held", action.description), doubt(action), h("code", action.call.name), tree(action.call.args)];
  const passage = ({ text, problems }) =>
    problems.length ? h("mark", { title: problems.join(", ") }, cited(text, describe)) : cited(text, describe);
  return passages.length > 0 && h("p.held.text", passages.map(passage));
}

function record({ action, current }) {
  if (!current) return muted("No action is proposed, so no record applies.");
  const { version, ...fields } = current.record;
  const changed = action.status === "proposed" && current.version !== action.version;
  return [
    changed && h("p.notice.warn", "The record has changed since this was held."),
    meta(["checked now: ", badge(current.verdict)]),
    current.verdict === "deny" && h("ul.reasons", objections(current)),
    Object.keys(fields).length ? tree(fields) : muted("This tool has no record."),
  ];
}

function reasons({ review, action, faults }, describe) {
  const found = action ? objections(action) : faults.map((claim) => problem(claim, describe));
  const decided = (each) => [each.stage, badge(each.outcome), each.confidence.toFixed(2)];
  return [
    h("ul.reasons", found.length ? found : review.reasons.slice(0, action ? 1 : undefined).map((code) => h("li", badge(code, "warn")))),
    action?.precedents.length > 0 && [h("h3", "Recent denials of this tool"), action.precedents.map((p) => muted(p))],
    review.case.decisions.length > 0 && table(["Stage", "Decision", "Confidence"], review.case.decisions.map(decided)),
  ];
}

function controls({ review, action }, settled) {
  const [editing, trouble] = [h("div"), h("div")];
  const note = input(
    action ? "Note (the worker reads it if you edit or reject)" : "Note for the record",
    "message",
    {},
    "grow",
  );
  const share = input("Send the note to the customer", "share", { type: "checkbox" }, "check");

  async function settle(type, changes) {
    if (all.disabled) return;
    all.disabled = true;
    fill(trouble, h("p.loading", "Settling…"));
    try {
      const message = note.querySelector("input").value.trim() || undefined;
      const shared = Boolean(message) && share.querySelector("input").checked;
      const reply = await api.post(`reviews/${review.id}/settle`, { type, message, share: shared, ...changes });
      settled(review, VERDICTS[type][1], reply);
    } catch (error) {
      all.disabled = false;
      fill(trouble, failure(error));
    }
  }

  function save({ edited = "" }) {
    try {
      return settle("edit", action ? { args: JSON.parse(edited) } : { text: edited });
    } catch (error) {
      fill(trouble, failure(new Error(`The arguments are not JSON: ${error.message}`)));
    }
  }

  function stopEditing() {
    fill(editing);
    fill(trouble);
    bar.hidden = false;
  }

  function edit() {
    const onkeydown = (event) => {
      if (event.key === "Escape") stopEditing();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
    };
    const text = action ? JSON.stringify(action.call.args, null, 2) : (review.case.draft ?? "");
    const label = action ? "Arguments, as JSON" : "Reply to the customer";
    const area = h("textarea", { name: "edited", rows: 6, required: true, onkeydown }, text);
    const hint = h("span.hints", h("span", h("kbd", "Ctrl+Enter"), "save"), h("span", h("kbd", "Esc"), "cancel"));
    const buttons = h("div.row", h("button.primary", "Save edit"), button("Cancel", stopEditing), hint);
    fill(editing, form("editor.stack", save, field(label, area), buttons));
    bar.hidden = true;
    area.focus();
  }

  function verdict(type) {
    // The second half of a double click may have been meant for the review before this one.
    const onclick = (event) => event.detail < 2 && (type === "edit" ? edit() : settle(type));
    const style = { approve: "primary", reject: "danger" }[type] ?? "";
    return h(`button.${style}`, { type: "button", "aria-keyshortcuts": type[0], onclick }, VERDICTS[type][0]);
  }

  const bar = h("div.row.bar", (KINDS[review.kind].only ?? Object.keys(VERDICTS)).map(verdict), note, share);
  const all = h("fieldset", editing, bar, trouble);
  return all;
}

export default function review(full, settled) {
  const {
    id,
    kind,
    scope,
    status,
    opened_at,
    expires_at,
    case: { request },
  } = full.review;
  const describe = among(full.evidence);
  const about = meta(
    `${scope.user} in ${scope.project}`,
    h("span", "opened ", relative(opened_at)),
    kind !== "effect" && h("span", "expires ", relative(expires_at)),
    h("code", id),
    pathLink(request.id, scope),
  );
  const turn = (each) => h("p.text", h("span.muted", `${each.role}: `), each.text);
  const earlier =
    request.dialogue.length > 0 && h("details", h("summary", "Earlier turns"), request.dialogue.map(turn));
  const evidence = h(
    "ul",
    full.evidence.map((item) => evidenceItem(item)),
  );
  return [
    h("header.subject", earlier, h("p.message.text", request.message), about),
    panel(
      KINDS[kind].title,
      held(full, describe),
      muted(KINDS[kind].note),
      status === "open" ? controls(full, settled) : h("p.notice", `This review is ${status}.`),
    ),
    h(
      "div.columns",
      panel("Evidence", full.evidence.length ? evidence : muted("Nothing was recalled.")),
      panel("Current record", record(full)),
      panel("Reasons", reasons(full, describe)),
    ),
  ];
}
