// An answered table: its size, how much of it is extrapolation, its first rows, and its download.

import { h, save } from "../dom.js";
import { count, parseNumber } from "../format.js";
import { button, card, numeric, table } from "../widgets.js";

const PREVIEW_ROWS = 10;
const [QUOTE, NEWLINE, U] = new TextEncoder().encode('"\nu');
const CELL = /(?:"((?:[^"]|"")*)"|([^,\n]*))([,\n])/g;

export async function resultCard(csv, filename) {
  const { rows, extrapolating, previewBytes } = await scan(csv);
  const verdict = extrapolating
    ? h(
        "p.notice",
        h("strong", `Extrapolating in ${count(extrapolating, "row")}. `),
        "The last column marks each row that is unlike the training rows.",
      )
    : h("p.muted", "No row needed extrapolation.");
  const download = button("Download CSV", () => save(csv, filename), ".primary");
  const head = await csv.slice(0, previewBytes).text();
  return card(filename, count(rows, "row"), h("div.row", download, verdict), preview(parse(head)));
}

/** Counts in one pass, never holding the file as text. Each row ends in `true` or `false`. */
async function scan(csv) {
  const found = { rows: -1, extrapolating: 0, previewBytes: 0 };
  const reader = csv.stream().getReader();
  let [quoted, last, beforeLast, offset] = [false, 0, 0, 0];
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    for (let i = 0; i < part.value.length; i++) {
      const byte = part.value[i];
      if (byte === QUOTE) quoted = !quoted;
      else if (byte === NEWLINE && !quoted) {
        if (++found.rows <= PREVIEW_ROWS) found.previewBytes = offset + i + 1;
        if (beforeLast === U) found.extrapolating++;
      }
      beforeLast = last;
      last = byte;
    }
    offset += part.value.length;
  }
  return found;
}

function parse(text) {
  const lines = [[]];
  for (const [, quoted, plain, end] of text.matchAll(CELL)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === "\n") lines.push([]);
  }
  return lines.slice(0, -1);
}

function preview([names, ...lines]) {
  const numbers = names.map((_, j) =>
    lines.every((line) => !line[j] || parseNumber(line[j]) !== undefined),
  );
  const short = (text) => (/\.\d{7}/.test(text) ? String(+(+text).toPrecision(6)) : text);
  const cell = (text, j) =>
    numbers[j] ? h("td.number", { title: text }, short(text)) : h("td", text);
  const rows = lines.map((line) => h(line.at(-1) === "true" ? "tr.outside" : "tr", line.map(cell)));
  return table(
    "First rows of the result",
    names.map((name, j) => (numbers[j] ? numeric(name) : name)),
    rows,
  );
}
