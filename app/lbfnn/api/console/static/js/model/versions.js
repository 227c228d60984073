// A model's versions side by side, with promotion and deletion.

import { call, get, path } from "../api.js";
import { h } from "../dom.js";
import { moment, spread } from "../format.js";
import { link, refresh } from "../router.js";
import { action, errorLine, rowHead, table } from "../widgets.js";
import { score, scoredColumns } from "./accuracy.js";

const MOST_VERSIONS = 20;

export async function versionsTable(model) {
  const { items } = await get("models", { name: model.name, limit: MOST_VERSIONS });
  const versions = items.some(({ version }) => version === model.version)
    ? items
    : [...items, model];
  const errors = errorLine();
  const row = (title, cellOf) =>
    h(
      "tr",
      rowHead(title),
      versions.map((version) => h("td", cellOf(version))),
    );
  const names = new Set(versions.flatMap(scoredColumns).map(({ name }) => name));
  const rows = [
    row("Use", (version) => controls(version, model, errors)),
    row("Made", (version) => moment(version.created_at)),
    row("Network", (version) => version.variant),
    row("Rows", (version) => version.rows.toLocaleString("en")),
    row("Held out by", (version) => version.validation),
    [...names].map((name) => row(name, (version) => accuracy(version, name))),
  ];
  return [
    errors,
    table("Versions", ["Version", ...versions.map((version) => heading(version, model))], rows),
  ];
}

function heading({ model, aliases }, current) {
  const name =
    model === current.model ? h("strong", model) : h("a", { href: link("model", model) }, model);
  return h(
    "th",
    h(
      "div.chips",
      name,
      aliases.map((alias) => h("span.chip.good", alias)),
    ),
  );
}

function accuracy(version, name) {
  const column = scoredColumns(version).find((own) => own.name === name);
  if (!column) return "–";
  const metrics = version.metrics[name];
  return [
    score(metrics)[1],
    metrics.rmse != null && h("span.muted", ` · error ${spread(column, metrics.rmse)}`),
  ];
}

function controls({ model, name, version, aliases }, current, errors) {
  const promote = async () => {
    await call("PUT", path`models/${name}/aliases/production`, { json: { version } });
    await refresh();
  };
  const remove = async () => {
    if (!confirm(`Delete ${model}? This cannot be undone.`)) return;
    await call("DELETE", path`models/${model}`);
    if (model === current.model) history.replaceState(null, "", link("model"));
    await refresh();
  };
  if (aliases.includes("production")) return h("span.muted", "In production");
  const buttons = [
    action("Promote", errors, promote, ".small"),
    action("Delete", errors, remove, ".small.quiet.danger"),
  ];
  for (const control of buttons) control.ariaLabel = `${control.textContent} ${model}`;
  return h("div.row.unbroken", buttons);
}
