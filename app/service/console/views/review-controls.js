// Approve, edit and reject. A letter only asks; Ctrl+Enter or a click decides.

import * as api from "../api.js";
import { button, failure, field, fill, form, h, input } from "../dom.js";
import { badge, objections } from "../parts.js";
import argumentFields from "./review-arguments.js";

const VERDICTS = { approve: "Approve", edit: "Edit", reject: "Reject" };
const ALLOWED = { confirm: ["reject"], effect: ["approve", "reject"] };
const PREVIEW_MS = 250;
const PREVIEWS = {
  allow: "Allowed",
  confirm: "Needs the customer's yes",
  review: "Needs an operator's approval",
  deny: "Would be denied",
};

/** What was typed and not yet sent, by review. It lasts as long as the page. */
export const unsaved = new Map();
addEventListener("beforeunload", (event) => [...unsaved.values()].some((each) => each.edit) && event.preventDefault());

const keys = (does) => h("span.hints", h("span", h("kbd", "Ctrl+Enter"), does), h("span", h("kbd", "Esc"), "cancel"));

function textEditor({ review }, typed) {
  const area = h("textarea", { name: "text", rows: 6, required: true }, typed?.text ?? review.case.draft ?? "");
  return { fields: field("Reply to the customer", area), changes: () => ({ text: area.value }) };
}

/** It can be sent only once the operator has been shown what these very arguments would do. */
function actionEditor(full, typed, save) {
  const [fields, shown] = [argumentFields(full, typed), h("div", { role: "status", "aria-label": "Preview" })];
  let [timer, round] = [0, 0];

  async function preview(mine) {
    try {
      const would = await api.post(`reviews/${full.review.id}/preview`, { args: fields.read() });
      if (mine !== round) return;
      const denied = would.verdict === "deny";
      const said = badge(PREVIEWS[would.verdict], denied ? "bad" : "info");
      fill(shown, h("div.notice.stack", h("p.held", would.description), h("p", said), h("ul.reasons", objections(would))));
      save.disabled = denied;
    } catch (error) {
      if (mine === round) fill(shown, failure(error));
    }
  }

  function changed() {
    save.disabled = true;
    clearTimeout(timer);
    timer = setTimeout(preview, PREVIEW_MS, ++round);
  }

  fields.element.addEventListener("input", changed);
  changed();
  return { fields: [fields.element, shown], changes: () => ({ args: fields.read() }) };
}

export default function controls(full, settled) {
  const { review, action } = full;
  const [step, trouble] = [h("div"), h("div")];
  const kept = unsaved.get(review.id) ?? {};
  const keep = (more) => unsaved.set(review.id, Object.assign(kept, more));
  const about = action ? "Note (the worker reads it if you edit or reject)" : "Note for the record";
  const oninput = (event) => keep({ note: event.target.value });
  const note = input(about, "message", { value: kept.note, "aria-keyshortcuts": "n", oninput }, "grow");
  const share = input("Send the note to the customer", "share", { type: "checkbox" }, "check");

  async function settle(type, changes) {
    if (all.disabled) return;
    all.disabled = true;
    fill(trouble, h("p.loading", "Settling…"));
    const message = note.querySelector("input").value.trim() || undefined;
    const seen = review.later.at(-1)?.number;
    const body = { type, message, seen, share: Boolean(message) && share.querySelector("input").checked, ...changes };
    const error = await api.post(`reviews/${review.id}/settle`, body).then(() => null, (failed) => failed);
    if (await settled(review.id)) return;
    all.disabled = false;
    fill(trouble, failure(error ?? new Error("It was sent, but its result could not be read.")));
  }

  function begin(classes, submit, ...children) {
    const element = form(`step.stack.${classes}`, submit, children);
    element.addEventListener("reset", () => {
      keep({ edit: undefined });
      fill(step);
      fill(trouble);
      verdicts.hidden = false;
    });
    fill(step, element);
    verdicts.hidden = true;
    return element;
  }

  const cancel = () => h("button", { type: "reset" }, "Cancel");

  function edit(focus = true) {
    const save = h("button.primary", "Save edit");
    const { fields, changes } = action ? actionEditor(full, kept.edit, save) : textEditor(full, kept.edit);
    const element = begin("editor", () => settle("edit", changes()), fields, h("div.row", save, cancel(), keys("save")));
    element.addEventListener("input", () => keep({ edit: Object.fromEntries(new FormData(element)) }));
    if (focus) element.querySelector("input, textarea, select")?.focus();
  }

  function askFirst(type) {
    const actions = action ? [action, ...full.others.map((other) => other.action)] : [];
    const subject = actions.length > 1 ? `these ${actions.length} actions` : `this ${action ? "action" : review.kind}`;
    const asked = `${VERDICTS[type]} ${subject} for ${review.scope.user}? `;
    const question = h("p.notice.warn", { role: "alert" }, asked, action && h("b", actions.map((each) => each.description).join(" ")));
    begin("", () => settle(type), question, h("div.row", h("button.primary", `Yes, ${type}`), cancel(), keys(type)));
  }

  function verdict(type) {
    // A key gives a click with no count. The second half of a double click may have been meant for the last review.
    const decide = ({ detail }) => (type === "edit" ? edit() : detail === 0 ? askFirst(type) : detail === 1 && settle(type));
    const element = button(VERDICTS[type], decide, { approve: "primary", reject: "danger" }[type]);
    element.setAttribute("aria-keyshortcuts", type[0]);
    return element;
  }

  const verdicts = h("div.row", (ALLOWED[review.kind] ?? Object.keys(VERDICTS)).map(verdict));
  const all = h("fieldset", step, h("div.row.bar", verdicts, note, share), trouble);
  if (kept.edit) edit(false);
  return all;
}
