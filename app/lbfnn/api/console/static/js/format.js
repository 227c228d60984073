// Numbers, dates and times as text. On an axis, dates and times are seconds, as in the API.

const DAY = 86_400;
const UNITS = [
  ["days", DAY],
  ["h", 3600],
  ["min", 60],
];
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The number that `text` spells, else undefined. */
export function parseNumber(text) {
  return DECIMAL.test(text.trim()) && Number.isFinite(+text) ? +text : undefined;
}

/** `value` with as many digits as its uncertainty warrants, or with four if it has none. */
export function number(value, uncertainty) {
  if (!uncertainty) return String(+value.toPrecision(clamp(magnitude(value) + 1, 4, 15)));
  const decimals = 1 - magnitude(uncertainty);
  if (decimals <= 7 && Math.abs(value) < 1e12) {
    return value.toFixed(Math.max(decimals, 0)).replace(/^-(?=[0.]+$)/, "");
  }
  return value.toExponential(clamp(magnitude(value) + decimals, 0, 15));
}

/** Only none and all round to 0% and 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function moment(iso) {
  return new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

/** A cell's place on its column's axis. NaN if it has none. */
export function position(column, cell) {
  if (column.type === "number") return typeof cell === "number" ? cell : NaN;
  if (typeof cell !== "string") return NaN;
  const iso = column.type === "time" ? `1970-01-01T${cell}` : cell;
  return Date.parse(iso.endsWith("Z") ? iso : `${iso}Z`) / 1000;
}

/** The cell at a place on a column's axis. Dates and times are cut to the second. */
export function cellAt(column, place) {
  if (column.type === "number") return place;
  const seconds = column.type === "time" ? clamp(place, 0, DAY - 1) : place;
  return new Date(seconds * 1000).toISOString().slice(column.type === "time" ? 11 : 0, 19);
}

export const extent = (column) => [position(column, column.min), position(column, column.max)];

/** A cell as text, no finer than its uncertainty. */
export function cell(column, value, uncertainty) {
  if (value == null) return "–";
  if (column.type === "number") return number(value, uncertainty);
  if (column.type !== "datetime" && column.type !== "time") return String(value);
  const text = cellAt(column, position(column, value)).replace("T", " ");
  if (uncertainty >= DAY && column.type === "datetime") return text.slice(0, 10);
  return uncertainty >= 60 ? text.slice(0, -3) : text.replace(" 00:00:00", "");
}

/** A difference between two cells of a column, such as a typical error. */
export function spread(column, size) {
  if (size == null) return "–";
  if (column.type === "number") return number(size, size);
  const [unit, seconds] = UNITS.find(([, length]) => size >= 2 * length) ?? ["s", 1];
  return `${number(size / seconds, size / seconds)} ${unit}`;
}

/** A column's least and greatest value, with the digits that tell them apart. */
export function range(column) {
  const [low, high] = extent(column);
  const ends = [column.min, column.max].map((end) =>
    column.type === "number" ? +number(end, (high - low) / 100) : cell(column, end),
  );
  return ends.join(" to ");
}
