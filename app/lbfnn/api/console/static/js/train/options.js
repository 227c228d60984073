// The options of a training job, as a form.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { columnFilter, errorLine, field, select } from "../widgets.js";
import { paramsForm } from "./params.js";

const NAMED = 4;
const ROLES = [
  ["used", "use"],
  ["target", "use as target"],
  ["out", "leave out"],
];

/** `request()` gives the job's fields. `showError` says whether an error found a place here. */
export function trainingOptions(dataset, variants) {
  const summary = h("p.muted");
  const network = networkChoice(variants, dataset);
  const roles = columnRoles(dataset);
  const general = generalFields(dataset);
  const element = h(
    "details",
    { onchange: describe },
    h("summary", "Options"),
    section("Network", null, network.element),
    section(
      "Columns",
      "A target gets the most effort. Only networks with a fixed split need one.",
      roles.element,
    ),
    section("Name and rows", null, general.element),
  );

  function describe() {
    const used = new Set(roles.used());
    const out = dataset.columns.map(({ name }) => name).filter((name) => !used.has(name));
    const without = out.length > NAMED ? count(out.length, "other") : out.join(", ");
    const columns = `${count(used.size, "column")}${without && `, without ${without}`}`;
    summary.textContent = `The ${network.request().variant} network, on ${columns}.`;
  }

  function showError(error) {
    const places = [network, roles, general].flatMap((part) => part.places());
    const place = error && places.find(({ fits }) => fits(error));
    for (const other of places) other.error.show(other === place ? error : null);
    if (!place) return false;
    element.open = true;
    place.error.closest("[hidden]")?.removeAttribute("hidden");
    place.error.scrollIntoView({ block: "center" });
    return true;
  }

  describe();
  const request = () => ({ ...network.request(), ...roles.request(), ...general.request() });
  return { element, summary, request, showError };
}

function section(title, hint, content) {
  return h("fieldset", h("legend", title), hint && h("p.muted", hint), content);
}

function networkChoice(variants, dataset) {
  const place = h("div");
  let chosen, params;
  const choose = (variant) => {
    [chosen, params] = [variant, paramsForm(variant.params, dataset)];
    fill(place, params.element);
  };
  const choices = variants.map((variant) =>
    h(
      "label.choice",
      h("input", {
        type: "radio",
        name: "variant",
        checked: variant.default,
        onchange: () => choose(variant),
      }),
      h(
        "span",
        h("strong", variant.name),
        variant.default && h("span.chip.accent", "default"),
        !variant.any_split && h("span.chip", "fixed split"),
      ),
      h("span.hint", variant.description),
    ),
  );
  choose(variants.find((variant) => variant.default));
  return {
    element: h("div.stack", h("div.choices", choices), place),
    request: () => ({ variant: chosen.name, params: params.values() }),
    places: () => params.places,
  };
}

function columnRoles({ columns, rows }) {
  const usable = columns.filter((column) => column.type !== "text" && column.missing < rows);
  const datesNeeded = usable.filter((column) => column.type !== "datetime").length < 2;
  const entries = usable.map(({ name, type }) => {
    const initial = type === "datetime" && !datesNeeded ? "out" : "used";
    const menu = select(ROLES, { value: initial });
    return { name, initial, menu, element: field(name, menu) };
  });
  const named = (test) => entries.filter(({ menu }) => test(menu.value)).map(({ name }) => name);
  const used = () => named((role) => role !== "out");
  const [elements, error] = [entries.map((entry) => entry.element), errorLine()];
  return {
    element: h("div.stack", columnFilter(usable, elements), error, h("div.fields", elements)),
    used,
    request() {
      const targets = named((role) => role === "target");
      const changed = entries.some(
        ({ menu, initial }) => (menu.value === "out") !== (initial === "out"),
      );
      return {
        columns: changed ? used() : undefined,
        targets: targets.length ? targets : undefined,
      };
    },
    places: () => [
      { error, fits: ({ code }) => ["targets_required", "too_many_columns"].includes(code) },
      ...entries.map(({ name, element }) => ({
        error: element.error,
        fits: ({ column, code }) => column === name && code !== "invalid_validation",
      })),
    ],
  };
}

function generalFields({ columns, name: datasetName }) {
  const name = h("input", { placeholder: datasetName });
  const lastRows = h("input", { type: "number", min: 2, placeholder: "all" });
  const ways = (way, label) =>
    h(
      "optgroup",
      { label },
      columns.map((column) =>
        h("option", { value: `${way}:${column.name}` }, `${label} ${column.name}`),
      ),
    );
  const heldOut = h(
    "select",
    h("option", { value: "" }, "automatic"),
    ways("group_by", "by group of"),
    ways("order_by", "in blocks of"),
  );
  const fields = {
    name: field("Model name", name, "A name in use gets a new version"),
    validation: field("Hold rows out", heldOut, "Rows that are not independent belong together"),
    last_rows: field("Only the last rows", lastRows),
  };
  const validation = () => {
    const [, way, column] = heldOut.value.match(/^(\w+):(.*)$/s) ?? [];
    return way && { [way]: way === "group_by" ? [column] : column };
  };
  return {
    element: h("div.fields.wide", Object.values(fields)),
    request: () => ({
      name: name.value.trim() || undefined,
      validation: validation(),
      last_rows: +lastRows.value || undefined,
    }),
    places: () =>
      Object.entries(fields).map(([key, { error }]) => ({
        error,
        fits: ({ code, message }) => code === `invalid_${key}` || message.startsWith(`${key}:`),
      })),
  };
}
