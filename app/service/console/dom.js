// Every node of the console is made here. A string becomes a text node, so stored text is never markup.

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(rest));
  return element;
}

/** h("p.muted", {title: "optional attributes"}, ...children). Empty children are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export const fill = (element, ...children) => element.replaceChildren(...nodes(children));
export const muted = (...children) => h("p.muted", children);
export const failure = (error) => h("p.notice.bad", { role: "alert" }, error.message);
export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));
export const panel = (title, ...children) => h("section.panel", { "aria-label": title }, h("h2", title), children);
export const button = (label, onclick, classes = "") => h(`button.${classes}`, { type: "button", onclick }, label);
export const field = (label, control, classes = "") => h(`label.field.${classes}`, h("span", label), control);
export const input = (label, name, attributes = {}, classes = "") =>
  field(label, h("input", { name, autocomplete: "off", ...attributes }), classes);

/** `options` maps each value to its label. */
export function select(label, name, options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return field(label, h("select", { name, "aria-label": label }, Object.entries(options).map(option)));
}

export function table(headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((cell) => h("td", [cell])),
      ),
    ),
  );
  return h("div.scroll", { tabindex: 0 }, h("table", head, body));
}

/** `submit` gets the fields that are filled in. The form cannot be sent again until it is done. */
export function form(classes, submit, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await submit(Object.fromEntries([...new FormData(element)].filter(([, value]) => value.trim())), element);
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h(`form.${classes}`, { onsubmit }, children);
  return element;
}

const latest = new WeakMap();

/** Show that `element` is loading, then what `render` gives, or its error. A newer load wins. */
export async function load(element, render) {
  const loading = h("p.loading", { role: "status" }, "Loading…");
  latest.set(element, loading);
  fill(element, loading);
  const retry = button("Try again", () => load(element, render));
  const shown = await render().catch((error) => h("div.failed", failure(error), retry));
  if (latest.get(element) === loading) fill(element, shown);
}

export function loaded(render, classes = "stack") {
  const element = h(`div.${classes}`);
  load(element, render);
  return element;
}

export const href = (view, params = {}) => `#/${view}?${new URLSearchParams(params)}`;

/** Go to a view, or draw it afresh if we are there. */
export function go(view, params) {
  if (location.hash === href(view, params)) dispatchEvent(new Event("hashchange"));
  else location.hash = href(view, params);
}
