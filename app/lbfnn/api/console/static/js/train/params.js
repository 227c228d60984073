// A form for a variant's parameters, made from its JSON schema.

import { h } from "../dom.js";
import { field, select } from "../widgets.js";

const SHARED = ["seed", "standardize"];

/** `values()` gives the parameters that were changed. The server checks them. */
export function paramsForm(schema, dataset) {
  const properties = Object.entries(schema.properties);
  properties.sort(([a], [b]) => SHARED.includes(a) - SHARED.includes(b));
  const entries = properties.map(([name, property]) => {
    const control = controlFor(property, dataset);
    const label = name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
    const element = field(label, control, property.description.replaceAll("`", ""));
    return { name, control, element, initial: control.value };
  });
  const changed = () => entries.filter(({ control, initial }) => control.value.trim() !== initial);
  return {
    element: h(
      "div.fields.wide",
      entries.map(({ element }) => element),
    ),
    values: () =>
      Object.fromEntries(changed().map(({ name, control }) => [name, valueOf(control.value)])),
    places: entries.map(({ name, element }) => ({
      error: element.error,
      fits: ({ code, message }) =>
        code === "invalid_params" && new RegExp(`^${name}\\b|\`${name}\``).test(message),
    })),
  };
}

function controlFor(property, { columns }) {
  const value = String(property.default);
  if (property.type === "boolean")
    return select(
      [
        ["true", "yes"],
        ["false", "no"],
      ],
      { value },
    );
  if (property.enum)
    return select(
      property.enum.map((choice) => [choice, choice]),
      { value },
    );
  if (property.type === "object") {
    const example = columns.find((column) => column.type === "number")?.name ?? "column";
    return h("input", { placeholder: `e.g. {${JSON.stringify(example)}: [0, null]}` });
  }
  return h("input", { placeholder: String(property.default ?? "automatic") });
}

/** Numbers, booleans and objects are typed as JSON. Anything else is a word, such as `shared`. */
function valueOf(text) {
  try {
    return JSON.parse(text.trim().replace(/^\./, "0."));
  } catch {
    return text.trim();
  }
}
