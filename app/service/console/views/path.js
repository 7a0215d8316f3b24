// Finding a request, and its way through the graph, from the audit log.

import * as api from "../api.js";
import { empty, form, go, h, input, loaded, muted, panel, table } from "../dom.js";
import {
  among,
  badge,
  cite,
  cited,
  evidenceItem,
  meta,
  moment,
  objections,
  pager,
  pathLink,
  problem,
  score,
  toneOf,
} from "../parts.js";

const ENDINGS = {
  answered: ["answered", "good"],
  clarify: ["asked back", "info"],
  confirm: ["put to the customer", "info"],
  review: ["held", "warn"],
  error: ["error", "bad"],
  denied: ["denied", "bad"],
  allowed: ["allowed", "good"],
  monitored: ["would have been stopped", "warn"],
  unfinished: ["no reply on record", "plain"],
};
const CALLS = { ALLOW: "allow", MONITOR: "monitored", REQUIRE_APPROVAL: "confirm", REFER: "review", DENY: "deny" };

const whose = (scope) => `${scope.user} in ${scope.project}`;

function passed(claim, describe) {
  const sources = claim.citations.length > 0 && ["by ", claim.citations.map((id) => cite(id, describe))];
  const about = [claim.role ?? claim.kind, score("score", claim.score), sources && h("span", sources)];
  return h("li", meta(badge("passed", "good"), about), h("blockquote", claim.text));
}

function stop({ node, at, note, decision, action, ruled }, describe) {
  const claims = decision?.claims ?? [];
  const rules = action ? objections(action) : [];
  const explained = rules.length > 0 || claims.some((claim) => claim.problem);
  const codes = decision && [
    ...(explained ? [] : decision.reasons),
    ...decision.monitored.map((c) => `monitored: ${c}`),
  ];
  const results = [...rules, ...claims.map((claim) => (claim.problem ? problem : passed)(claim, describe))];
  const verdict = CALLS[ruled] ?? decision?.outcome;
  const took = decision && h("span.took", `${decision.elapsed_ms.toFixed(1)} ms`);
  return h(
    `li.${toneOf(verdict ?? node)}`,
    h("div.row", h("b", node), verdict && badge(verdict), h("span.grow"), took, moment(at)),
    note && h("p.text", cited(note, describe)),
    action && h("p.text", h("code", action.call.name), " ", action.description),
    decision &&
      meta(
        decision.judge,
        score("confidence", decision.confidence),
        codes.map((code) => badge(code)),
      ),
    results.length > 0 && h("ul.reasons", results),
  );
}

async function trace({ id, user, project, entry }) {
  const found = await api.get("trace", { request_id: id, user, project, entry });
  const { erased, message, evidence, stops, scope, ending, others } = found;
  if (others.length) {
    const link = (each) => pathLink(id, each, whose(each));
    return panel("Whose request?", muted("More than one user has used this request id."), [scope, ...others].map(link));
  }
  const items = evidence.map((item) => evidenceItem(item));
  const path = stops.map((each) => stop(each, among(evidence)));
  return [
    erased && h("p.notice.warn", "This request's text was erased. Its decisions remain."),
    scope &&
      h("header.subject", h("p.message.text", message), meta(badge(...ENDINGS[ending]), whose(scope), h("code", id))),
    h(
      "div.split",
      panel("Path", h("ol.timeline", path)),
      panel("Evidence", items.length ? h("ul", items) : muted("None.")),
    ),
  ];
}

async function search(params) {
  const { text, user, project, before } = params;
  const { requests, next } = await api.get("requests", { text, user, project, before });
  const more = pager("path", params, "before", next);
  if (!requests.length) {
    if (next) return [empty("None among these requests", "Older ones are yet to be searched."), more];
    if (text || user) return empty("No request matches", "Give the user's whole name, or fewer words.");
    return empty("No requests yet", "Each request's path appears here once it has been decided on.");
  }
  const row = (each) => [
    h("span.excerpt", pathLink(each.request_id, { entry: each.entry }, each.scope ? each.message : "(erased)")),
    each.scope && whose(each.scope),
    moment(each.at),
    each.agent_id,
    badge(...ENDINGS[each.ending]),
  ];
  return panel("Requests", table(["Message", "User", "Time", "Agent", "Result"], requests.map(row)), more);
}

export default function path({ me, params }) {
  const asked = params.id ? {} : params;
  const bar = form(
    "row.bar",
    (given) => go("path", given),
    input("Words of the message, or a request id", "text", { value: asked.text, maxlength: 200 }, "grow"),
    input("User", "user", { value: asked.user, placeholder: "Anyone" }),
    input("User's project", "project", { value: asked.project, placeholder: me.project }),
    h("button.primary", "Find"),
  );
  return [bar, loaded(() => (params.id ? trace(params) : search(params)))];
}
