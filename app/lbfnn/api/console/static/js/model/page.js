// The Model page: how far to trust a model, and what to do with it.

import { call, path } from "../api.js";
import { h, save } from "../dom.js";
import { moment, number } from "../format.js";
import { link } from "../router.js";
import { aboutModel } from "../subject.js";
import { action, card, errorLine, facts, later } from "../widgets.js";
import { accuracyCards } from "./accuracy.js";
import { dependenceCard } from "./dependence.js";
import { importButton } from "./import.js";
import { versionsTable } from "./versions.js";

export const modelPage = aboutModel("model", "Model", cards, actions);

function cards(model) {
  const hint =
    "Each is scored on its own held-out rows. Calls that name no version get the promoted one, or else the latest.";
  const versions = card("Versions", hint, later(versionsTable(model)));
  return [
    accuracyCards(model),
    h("div.pair", model.anySplit && dependenceCard(model), versions),
    detailsCard(model),
  ];
}

function actions({ model }) {
  const errors = errorLine();
  const download = async () => {
    const file = await call("GET", path`models/${model}/export`, {
      accept: "application/octet-stream",
    });
    save(file, `${model.replace("@", "-")}.lbfnn`);
  };
  const ask = h("a.button.primary", { href: link("ask", model) }, "Ask this model");
  return [importButton(), action("Export", errors, download), errors, ask];
}

function detailsCard(model) {
  const leftOut = model.left_out.map(({ name, reason }) =>
    h("li", h("strong", name), ` (${reason.replaceAll("`", "")})`),
  );
  const notes = model.notes.map((note) => h("li", note));
  const text = (value) =>
    typeof value === "string"
      ? value
      : JSON.stringify(value, (_, part) => (typeof part === "number" ? +number(part) : part));
  const params = Object.entries(model.params).filter(
    ([, value]) => value !== null && text(value) !== "{}",
  );
  return card(
    "How it was trained",
    null,
    facts([
      ["Made", moment(model.created_at)],
      [
        "From",
        model.dataset
          ? h("a", { href: link("data", model.dataset) }, "its dataset")
          : "an imported file",
      ],
      ["Network", model.variant],
      ["Held out by", model.validation],
      ["Targets", model.targets?.join(", ")],
    ]),
    h("h3", "Parameters"),
    facts(params.map(([name, value]) => [name, text(value)])),
    leftOut.length > 0 && [h("h3", "Columns left out"), h("ul.notes", leftOut)],
    notes.length > 0 && [h("h3", "Notes"), h("ul.notes", notes)],
  );
}
