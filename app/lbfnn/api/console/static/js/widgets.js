// The pieces that pages are made of.

import { fill, h, newId } from "./dom.js";

const MANY = 12;

export function pageHead(title, subtitle, ...controls) {
  const words = h("div", h("h1", { tabIndex: -1 }, title), h("p.muted", subtitle));
  return h("div.page-head", words, h("div.row", controls));
}

export function emptyPage(title, advice, ...actions) {
  const heading = h("h1", { tabIndex: -1 }, title);
  return h("div.empty", heading, h("p.muted", advice), h("div.row", actions));
}

export function card(title, hint, ...children) {
  const head = h("header", h("h2", title), hint && h("p.muted", hint));
  return h("section.card", { ariaLabel: title }, head, children);
}

export function button(label, onclick, style = "") {
  return h(`button${style}`, { type: "button", onclick }, label);
}

/** A menu of `[value, label]` pairs. */
export function select(options, attributes = {}) {
  return h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value }, label)),
  );
}

export function checkbox(label, attributes = {}) {
  const input = h("input", { type: "checkbox", ...attributes });
  return Object.assign(h("label.check", input, label), { input });
}

/** Radio buttons drawn as one switch. `options` are `[value, label]` pairs. */
export function segments(ariaLabel, options, chosen, onChoose) {
  const name = newId();
  const radios = options.map(([value, label]) => {
    const attributes = { name, value, checked: value === chosen, onchange: () => onChoose(value) };
    return h("label", h("input", { type: "radio", ...attributes }), label);
  });
  return h("div.segments", { role: "radiogroup", ariaLabel }, radios);
}

/** A place for an error beside `control`. Its `show(error)` sets it, and `show()` clears it. */
export function errorLine(control) {
  const line = h("p.error", { role: "alert", id: newId() });
  control?.setAttribute("aria-describedby", line.id);
  line.show = (error) => {
    line.textContent = error?.message ?? "";
    if (control) control.ariaInvalid = error ? "true" : null;
  };
  return line;
}

/** A labelled control, with `error` as its place for errors. */
export function field(label, control, hint) {
  control.id ||= newId();
  const error = errorLine(control);
  const parts = [h("label", { htmlFor: control.id }, label), control, hint && h("p.hint", hint)];
  return Object.assign(h("div.field", parts, error), { error });
}

/** Runs `work` unless it is already running, with `control` marked busy and a failure shown. */
export async function attempt(control, errors, work) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  errors.show();
  try {
    await work();
  } catch (error) {
    errors.show(error);
  } finally {
    control.ariaBusy = null;
  }
}

/** A button for `work`, whose failure goes to `errors`. */
export function action(label, errors, work, style) {
  const control = button(label, () => attempt(control, errors, work), style);
  return control;
}

/** An element that is filled when `loading` resolves. */
export function later(loading) {
  const place = h("div.stack", { ariaBusy: "true" }, h("p.muted", "Loading…"));
  loading
    .catch((error) => h(error.lacksKey ? "p.muted" : "p.error", error.message))
    .then((nodes) => (fill(place, nodes).ariaBusy = null));
  return place;
}

/** A table that scrolls by itself. A heading is text, or a ready cell such as `numeric` makes. */
export function table(ariaLabel, headings, rows) {
  const cells = headings.map((head) => (head instanceof Node ? head : h("th", head)));
  const body = h("table", h("thead", h("tr", cells)), h("tbody", rows));
  return h("div.scroll", { role: "group", ariaLabel, tabIndex: 0 }, body);
}

export const numeric = (heading, title) => h("th.number", { title }, heading);
export const rowHead = (...content) => h("th", { scope: "row" }, content);

export function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export const bar = (share) => h("span.bar", { "--share": Math.max(share, 0) });

/** A search box that hides each of `elements` whose column does not match, if there are many. */
export function columnFilter(columns, elements) {
  if (columns.length <= MANY) return null;
  const oninput = ({ target }) => {
    const wanted = target.value.toLowerCase();
    columns.forEach(({ name }, i) => (elements[i].hidden = !name.toLowerCase().includes(wanted)));
  };
  const label = "Find a column";
  return h("input.filter", { type: "search", placeholder: label, ariaLabel: label, oninput });
}
