// The map of how much each column alone says about each other.

import { get, path } from "../api.js";
import { heat } from "../charts/heat.js";
import { h } from "../dom.js";
import { card, later } from "../widgets.js";

const MOST_COLUMNS = 64;

export function dependenceCard(model) {
  const hint =
    "How much a column at the side, alone, says about one at the top: 0 is nothing and 1 is everything.";
  const element = card("Dependence", hint, later(map(model)));
  element.classList.toggle("whole", model.columns.length > 24);
  return element;
}

async function map({ model }) {
  const { columns, matrix } = await get(path`models/${model}/dependence`);
  const strength = matrix.map((row, i) =>
    Math.max(...row.map((share, j) => (i === j ? 0 : share + matrix[j][i]))),
  );
  const strongest = [...columns.keys()].sort((a, b) => strength[b] - strength[a]);
  const shown = strongest.slice(0, MOST_COLUMNS).sort((a, b) => a - b);
  const cellOf = (row, place) => {
    const [i, j] = [shown[row], shown[place]];
    const text = matrix[i][j].toFixed(2);
    return i === j
      ? null
      : { share: matrix[i][j], text, title: `${columns[i]} about ${columns[j]}: ${text}` };
  };
  return [
    heat(
      "Dependence map",
      shown.map((i) => columns[i]),
      cellOf,
    ),
    shown.length < columns.length &&
      h("p.hint", `Only the ${MOST_COLUMNS} most closely linked columns are shown.`),
  ];
}
