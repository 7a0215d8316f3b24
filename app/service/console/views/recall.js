// What recall gives for a question, and how it found each fact.

import * as api from "../api.js";
import { empty, form, h, input, load, muted, panel, select } from "../dom.js";
import { badge, day, evidenceItem, meta, scopeFields, score } from "../parts.js";

const SEARCHES = ["semantic", "keyword"];
const NOTHING = { no_bank: "Nothing is remembered for this user and project", off: "Memory is off" };
let last = {};

function channels({ scores, path }) {
  if (path.length) return ["walk"];
  if (!("server_rank" in scores)) return ["listed, not searched"];
  const found = SEARCHES.filter((name) => name in scores);
  return found.length ? found : ["graph or time"];
}

function explained(fact, facts) {
  const { server_rank: rank, ...scores } = fact.scores;
  const successor = facts.find((each) => each.document_id === fact.superseded_by);
  const step = (each) => h("li", each.text, meta(score("judge", each.score), ["led on by ", badge(each.entity)]));
  return evidenceItem(
    fact,
    meta(
      channels(fact).map((name) => badge(name, "info")),
      rank && `server rank ${rank}`,
      Object.entries(scores).map(([name, value]) => score(name, value)),
      h("code", fact.document_id),
    ),
    fact.entities.length > 0 &&
      meta(
        "entities",
        fact.entities.map((name) => badge(name, "plain")),
      ),
    fact.path.length > 0 && h("ol.walk", { "aria-label": "The walk's path" }, fact.path.map(step)),
    successor && h("blockquote", `Now ${successor.id} (`, day(successor.at), `): ${successor.text}`),
  );
}

async function recalled({ as_of, walk, ...asked }) {
  const options = { as_of: as_of && new Date(as_of).toISOString(), walk: walk && walk === "on" };
  const { status, facts, omitted } = await api.post("recall", { ...asked, ...options });
  if (!facts.length) return empty(NOTHING[status] ?? "No memory matches", "Check the user, the project and the date.");
  return panel(
    `${facts.length} recalled`,
    h(
      "ul",
      facts.map((fact) => explained(fact, facts)),
    ),
    omitted > 0 && muted(`${omitted} standing constraints did not fit.`),
  );
}

export default function recall(me) {
  const results = h("div", empty("Look into memory", "See the facts that a question recalls, and how each was found."));
  const search = form(
    "row.bar",
    (given) => load(results, () => recalled((last = given))),
    input("Question", "message", { value: last.message, required: true }, "grow"),
    scopeFields(me, last),
    input("As of", "as_of", { type: "datetime-local", value: last.as_of }),
    select("Walk", "walk", { "": "By policy", on: "On", off: "Off" }, last.walk),
    h("button.primary", "Recall"),
  );
  return [search, results];
}
