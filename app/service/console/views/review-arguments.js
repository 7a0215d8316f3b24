// A form for a call's arguments, from its tool's schema. Each control holds text, which `read` makes a value again.

import { field, h } from "../dom.js";

function number(pattern, example, convert = Number) {
  return (text) => {
    if (!pattern.test(text.trim())) throw new Error(`write it like ${example}`);
    return convert(text.trim());
  };
}

function cents(text) {
  const [whole, part = ""] = text.replace("-", "").split(".");
  return (text.startsWith("-") ? -1 : 1) * Number(whole + part.padEnd(2, "0"));
}

function json(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("this is not JSON");
  }
}

const lines = (text) => text.split("\n").flatMap((line) => line.trim() || []);
const TYPES = {
  money: { show: (value) => (value / 100).toFixed(2), read: number(/^-?\d{1,12}(\.\d\d?)?$/, "50.00", cents) },
  integer: { show: String, read: number(/^-?\d{1,15}$/, "12") },
  number: { show: String, read: number(/^-?\d+(\.\d+)?$/, "1.5") },
  string: { show: String, read: String },
  choice: { show: JSON.stringify, read: json },
  list: { show: (value) => value.join("\n"), read: lines, hint: "one on each line", rows: 3 },
  json: { show: (value) => JSON.stringify(value, null, 2), read: json, hint: "as JSON", rows: 5 },
};

const withoutCents = (name) => name.replace(/_?cents$/, "") || "amount";

/** The arguments, with those in `money` as amounts. */
export function readable(args, money) {
  const shown = ([name, value]) =>
    money.includes(name) && Number.isInteger(value) ? [withoutCents(name), TYPES.money.show(value)] : [name, value];
  return Object.fromEntries(Object.entries(args).map(shown));
}

function shapeOf(schema, isMoney) {
  const options = (schema.anyOf ?? [schema]).filter((each) => each.type !== "null");
  const only = options.length === 1 ? options[0] : {};
  const choices = only.enum ?? (only.type === "boolean" && [true, false]);
  if (choices) return { ...TYPES.choice, choices };
  if (isMoney && only.type === "integer") return { ...TYPES.money, isMoney };
  if (only.type === "array" && only.items?.type === "string") return TYPES.list;
  return ["integer", "number", "string"].includes(only.type) ? TYPES[only.type] : TYPES.json;
}

function control(name, shape, text) {
  if (!shape.choices && (shape.rows || text.includes("\n"))) return h("textarea", { name, rows: shape.rows ?? 3 }, text);
  if (!shape.choices) return h("input", { name, value: text, autocomplete: "off", inputmode: shape.isMoney && "decimal" });
  const option = (value, label) => h("option", { value, selected: value === text }, label);
  return h("select", { name }, option("", ""), shape.choices.map((each) => option(JSON.stringify(each), String(each))));
}

/** `typed` holds text by argument, from an earlier visit. `read()` gives the arguments, or throws. */
export default function argumentFields({ action, parameters, money }, typed = {}) {
  const { args } = action.call;
  const fields = [...new Set([...Object.keys(parameters.properties ?? {}), ...Object.keys(args)])].map((name) => {
    const shape = shapeOf(parameters.properties?.[name] ?? {}, money.includes(name));
    const words = (shape.isMoney ? withoutCents(name) : name).replaceAll("_", " ");
    const label = words[0].toUpperCase() + words.slice(1);
    const first = args[name] == null ? "" : shape.show(args[name]);
    return { name, shape, label, first, element: control(name, shape, Object.hasOwn(typed, name) ? typed[name] : first) };
  });

  function entry({ name, shape, label, first, element }) {
    if (element.value === first) return Object.hasOwn(args, name) ? [[name, args[name]]] : [];
    if (element.value === "" && !parameters.required?.includes(name)) return [];
    try {
      return [[name, shape.read(element.value)]];
    } catch (error) {
      throw new Error(`${label}: ${error.message}.`);
    }
  }

  const labelled = ({ label, shape, element }) => field(shape.hint ? `${label}, ${shape.hint}` : label, element);
  return { element: h("div.arguments", fields.map(labelled)), read: () => Object.fromEntries(fields.flatMap(entry)) };
}
