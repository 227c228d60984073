// One column's part of an answer.

import { cell } from "../format.js";

const PARTS = ["std", "quantiles", "modes", "density", "probabilities"];

/**
 * The API's fields for one column, or null if it was not wanted. `solutions` are what to show:
 * the peaks where there are several, since their mean may fit nothing, and otherwise the mean.
 */
export function estimateOf(answer, column) {
  const part = (rows) =>
    rows && Object.hasOwn(rows[0], column.name) ? rows[0][column.name] : undefined;
  const value = part(answer.predictions);
  if (value === undefined) return null;
  const own = Object.fromEntries(PARTS.map((key) => [key, part(answer[key])]));
  const several = own.modes?.length > 1;
  const solutions = (several ? own.modes : [{ value, weight: 1 }]).map((solution) => ({
    ...solution,
    text: cell(column, solution.value, several ? own.std / 5 : own.std),
  }));
  return { ...own, value, solutions, extrapolating: answer.extrapolating[0] };
}

/** The solutions in a few words, as in "2.0 or -2.0". */
export function headline({ solutions }) {
  const [first, second] = solutions.map(({ text }) => text);
  if (solutions.length > 2) return `${first}, ${second} or others`;
  return second ? `${first} or ${second}` : first;
}
