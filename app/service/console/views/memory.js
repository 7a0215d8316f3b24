// What is remembered of a user, or as shared knowledge: listed, added to, corrected and removed.

import * as api from "../api.js";
import {
  button,
  empty,
  failure,
  field,
  fill,
  form,
  go,
  h,
  href,
  input,
  load,
  loaded,
  muted,
  panel,
  select,
} from "../dom.js";
import { badge, day, meta, pager, scopeFields } from "../parts.js";
import recall from "./recall.js";

const TABS = { users: "A user's", knowledge: "Shared knowledge", recall: "Try a question" };
const KINDS = { user: ["fact", "constraint"], operator: ["fact", "constraint", "decision"] };

/** Memory may have split a document into several facts, which are corrected and removed together. */
function documents(facts) {
  const found = new Map();
  for (const fact of facts) {
    const known = found.get(fact.document_id);
    found.set(fact.document_id, known ? { ...known, text: `${known.text}\n${fact.text}` } : fact);
  }
  return found;
}

const fetched = async (whose, document_id) =>
  documents((await api.get("memories", { ...whose, document_id, limit: 500 })).facts).get(document_id);

/** A form that reports its own failure, and calls `done` when `work` has succeeded. */
function attempt(work, done, ...children) {
  const told = h("div");
  const submit = (given) => work(given).then(done, (error) => fill(told, failure(error)));
  return form("stack", submit, children, told);
}

function item(fact, listed, whose, changed) {
  const { document_id } = fact;
  const controls = h("div");
  const cancel = button("Cancel", () => offer().focus());

  async function correct() {
    const whole = await fetched(whose, document_id); // its facts may run on to another page
    const text = h("textarea", { name: "text", rows: 3, required: true }, (whole ?? fact).text);
    setTimeout(() => text.focus());
    return attempt(
      () => api.post("memories/correct", { ...whose, document_id, text: text.value }),
      () => changed("Corrected. The old version stays as history."),
      field("Correction", text),
      h("div.row", h("button.primary", "Save"), cancel),
    );
  }

  function remove() {
    const also = fact.data.corrects ? ", with the versions that it corrects" : "";
    const asking = attempt(
      () => api.post("memories/remove", { ...whose, document_id }),
      () => changed("Removed."),
      h("div.row", `Remove this${also}? It cannot be undone.`, h("button.danger", "Remove for good"), cancel),
    );
    fill(controls, asking);
    cancel.focus();
  }

  function offer() {
    const buttons = [!fact.superseded_by && button("Correct", () => load(controls, correct)), button("Remove", remove)];
    fill(controls, h("div.row.quiet", buttons));
    return controls.querySelector("button");
  }

  function related(relation, id) {
    const quote = (other) =>
      h("blockquote", `${relation} `, other ? [`“${other.text}” `, day(other.at)] : "a removed memory");
    return id && (listed.has(id) ? quote(listed.get(id)) : loaded(async () => quote(await fetched(whose, id))));
  }

  offer();
  const marks = [fact.superseded_by && badge("superseded", "warn"), fact.status !== "stated" && badge(fact.status)];
  return h(
    "li.memory",
    h(`p.text.${fact.superseded_by ? "muted" : ""}`, fact.text),
    meta(marks, fact.kind, day(fact.at), fact.source && `source: ${fact.source}`, h("code", document_id)),
    related("Superseded by", fact.superseded_by),
    related("Supersedes", fact.supersedes),
    controls,
  );
}

function adding(me, whose, changed) {
  const text = h("textarea", { name: "text", rows: 3, required: true });
  const kind = select("Kind", "kind", Object.fromEntries(KINDS[me.role].map((each) => [each, each])));
  const remember = (note) => api.post("remember", { ...note, ...whose });
  function done([stored]) {
    text.value = "";
    changed(`Remembered as a ${stored.kind}.`);
  }
  const fields = [field("Something to remember", text), h("div.row.bar", kind, h("button", "Remember"))];
  return panel("Remember", attempt(remember, done, fields));
}

function stored(me, whose, params) {
  const [told, list] = [h("div", { role: "status" }), h("div.stack")];
  async function page() {
    const { facts, next } = await api.get("memories", { ...whose, offset: params.offset });
    const [listed, more] = [documents(facts), pager("memory", params, "offset", next)];
    if (!facts.length) return [empty("Nothing is remembered here", "What is added appears here, newest first."), more];
    const items = [...listed.values()].map((fact) => item(fact, listed, whose, changed));
    return panel("Remembered", h("ul", items), more);
  }
  function changed(news) {
    fill(told, h("p.notice.good", news));
    load(list, page);
  }
  load(list, page);
  return [told, h("div.split", list, adding(me, whose, changed))];
}

function users(me, params) {
  const bar = form("row.bar", (given) => go("memory", given), scopeFields(me, params), h("button.primary", "Show"));
  return [bar, stored(me, { user: params.user, project: params.project }, params)];
}

function knowledge(me, params) {
  async function names() {
    const link = (name) => h("a", { href: href("memory", { tab: "knowledge", knowledge: name }) }, name);
    const found = await api.get("knowledge");
    if (found.length) return panel("Read by the policy", found.map(link));
    return empty("The policy reads no shared knowledge", "List its name in ", h("code", "[memory] knowledge"), ".");
  }
  const bar = form(
    "row.bar",
    (given) => go("memory", { tab: "knowledge", ...given }),
    input("Knowledge", "knowledge", { value: params.knowledge, placeholder: "Its name" }),
    h("button.primary", "Show"),
  );
  return [bar, params.knowledge ? stored(me, { knowledge: params.knowledge }, params) : loaded(names)];
}

export default function memory({ me, params }) {
  if (me.role !== "operator") return [muted("What the assistant remembers about you."), stored(me, {}, params)];
  const tab = Object.hasOwn(TABS, params.tab) ? params.tab : "users";
  const link = ([each, label]) =>
    h("a", { href: href("memory", { tab: each }), "aria-current": each === tab && "true" }, label);
  return [h("div.row.tabs", Object.entries(TABS).map(link)), { users, knowledge, recall }[tab](me, params)];
}
