// The dataset or model that a page is about. The choice carries over from page to page.

import { get, path } from "./api.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { importButton } from "./model/import.js";
import { go, link, refresh } from "./router.js";
import { button, emptyPage, pageHead, select } from "./widgets.js";

const LISTED = 200;
const KINDS = {
  datasets: {
    label: "Dataset",
    id: (dataset) => dataset.id,
    title: (dataset) => `${dataset.name} · ${moment(dataset.created_at)}`,
  },
  models: {
    label: "Model",
    id: (model) => model.model,
    title: (model) => [model.model, ...model.aliases].join(" · "),
  },
};
const chosen = new Map();

const remember = (kind, id) => chosen.set(kind, id);
export const forgetChoices = () => chosen.clear();

/** The named item, else the last chosen, else the newest, with a menu that leads to the others. */
export async function subject(kind, id, page) {
  const { label, id: idOf, title } = KINDS[kind];
  const { items } = await get(kind, { limit: LISTED });
  const listed = (wanted) => items.find((item) => idOf(item) === wanted);
  const item = id
    ? (listed(id) ?? (await get(path`${kind}/${id}`)))
    : (listed(chosen.get(kind)) ?? items[0]);
  if (!item) return [];
  remember(kind, idOf(item));
  const offered = listed(idOf(item)) ? items : [...items, item];
  const picker = select(
    offered.map((other) => [idOf(other), title(other)]),
    {
      id: "picker",
      ariaLabel: label,
      value: idOf(item),
      onchange: () => go(page, picker.value),
    },
  );
  return [item, picker];
}

/** A page about one model. `body(model, route)` gives what lies under its heading. */
export function aboutModel(page, title, body, actions) {
  return async (route) => {
    const [[model, picker], variants] = await Promise.all([
      subject("models", route.id, page),
      get("variants"),
    ]);
    if (!model) return noModel();
    model.anySplit = variants.items.find(({ name }) => name === model.variant).any_split;
    const size = `${count(model.columns.length, "column")} · ${count(model.rows, "row")}`;
    const head = pageHead(title, `${model.variant} network · ${size}`, picker, actions?.(model));
    try {
      return [head, await body(model, route)];
    } catch (error) {
      // The heading stays, so that another model can be chosen.
      return [head, h("div.row", h("p.error", error.message), button("Try again", refresh))];
    }
  };
}

function noModel() {
  return emptyPage(
    "No model yet",
    "Train one on a table, and then ask it for any column given any others.",
    h("a.button.primary", { href: link("train") }, "Train a model"),
    importButton(),
  );
}
