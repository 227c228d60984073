// Builds elements. Strings only ever become text nodes, so users' text is never markup.

/** `h("p.muted", { title: "..." }, "text", child)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  fill(element, children);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    if (name in element) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return element;
}

/** Replaces an element's children. Lists are flattened, and false and null are left out. */
export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false);
  element.replaceChildren(...shown);
  return element;
}

let ids = 0;
export const newId = () => `id-${++ids}`;

/** Hands a blob to the browser's downloads. */
export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
