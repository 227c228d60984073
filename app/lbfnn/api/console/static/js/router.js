// Addresses of the form #/page/id?query, and the drawing of the page that they name.

import { path } from "./api.js";
import { fill } from "./dom.js";

const main = document.querySelector("main");
let showing = new AbortController();
let render;

export const link = (page, id) => (id ? path`#/${page}/${id}` : `#/${page}`);

export function go(page, id) {
  location.hash = link(page, id);
}

/** `renderRoute({ page, id, query, signal })` gives the nodes. `signal` aborts on leaving. */
export function start(renderRoute) {
  render = renderRoute;
  addEventListener("hashchange", navigate);
  return navigate();
}

/** Draws the page again from the server's data, keeping the focus where it is. */
export async function refresh() {
  const focused = document.activeElement.id;
  if (await draw()) (document.getElementById(focused) ?? heading()).focus({ preventScroll: true });
}

const heading = () => main.querySelector("h1");

async function navigate() {
  const picking = document.activeElement.id === "picker";
  if (!(await draw())) return;
  ((picking && document.getElementById("picker")) || heading()).focus();
  scrollTo(0, 0);
}

async function draw() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const [where, query] = location.hash.split("?");
  const [, page = "", id = ""] = where.split("/");
  main.ariaBusy = "true";
  const nodes = await render({ page, id, query: new URLSearchParams(query), signal });
  if (signal.aborted) return false;
  fill(main, nodes).ariaBusy = "false";
  document.title = `${heading().textContent} · lbfnn`;
  return true;
}
