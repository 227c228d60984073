// Calls to the public API. Addresses are relative to the page, so any path prefix works.

import { askForKey, currentKey } from "./key.js";

export const BASE = new URL(".", location.href).href;
const UNREACHABLE = "The server did not answer. Check that it is running, and try again.";

/** A problem document from the API, or a fault in a form that is shown like one. */
export class Problem extends Error {
  constructor({ detail, ...fields }) {
    super(detail);
    Object.assign(this, fields);
  }

  get lacksKey() {
    return ["key_required", "invalid_key", "insufficient_scope"].includes(this.code);
  }
}

/** A template tag that escapes what is put into a path. */
export function path(texts, ...parts) {
  return String.raw(texts, ...parts.map((part) => encodeURIComponent(part).replaceAll("%40", "@")));
}

export const get = (to, query) => call("GET", to, { query });
export const post = (to, json) => call("POST", to, { json });

/** The answer's JSON, or a blob if `accept` names another type. Asks for a key when it must. */
export async function call(method, to, options = {}) {
  for (;;) {
    const key = currentKey();
    const { status, response } = await send(method, to, key, options);
    if (status === 204) return null;
    if (status < 300) return options.accept ? response : JSON.parse(await response.text());
    const problem = await problemOf(status, response);
    if (status !== 401 || !problem.lacksKey) throw problem;
    const complaint = key ? "That key is unknown or revoked." : "";
    if (key === currentKey() && !(await askForKey(complaint))) throw problem;
  }
}

async function problemOf(status, body) {
  if (body.type.includes("problem+json")) return new Problem(JSON.parse(await body.text()));
  return new Problem({ status, detail: `The server, or a proxy before it, answered ${status}.` });
}

// XMLHttpRequest, because fetch does not report an upload's progress.
function send(method, to, key, { query = {}, json, file, accept, onProgress }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, address(to, query));
    request.responseType = "blob";
    request.setRequestHeader("Accept", accept ?? "application/json");
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    if (file) request.setRequestHeader("Content-Type", "application/octet-stream");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Problem({ detail: UNREACHABLE }));
    request.send(json ? JSON.stringify(json) : file);
  });
}

function address(to, query) {
  const url = new URL(`v1/${to}`, BASE);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url;
}
