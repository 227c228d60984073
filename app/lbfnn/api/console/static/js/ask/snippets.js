// The question as a curl command and as a Python program.

import { BASE, path } from "../api.js";
import { h } from "../dom.js";
import { currentKey } from "../key.js";
import { button, card } from "../widgets.js";
import { requestFor } from "./question.js";

const LANGUAGES = { curl, Python: python };

/** Its `show(question)` keeps it current. The key is never copied: both read LBFNN_KEY. */
export function snippetsCard(model) {
  const [code, status] = [
    h("pre", { tabIndex: 0, ariaLabel: "Code" }),
    h("span.muted", { role: "status" }),
  ];
  let [question, language] = [null, "curl"];
  const buttons = Object.keys(LANGUAGES).map((name) => button(`Copy as ${name}`, () => copy(name)));
  const element = card("In your own program", null, h("div.row", buttons, status), code);

  element.show = (asked) => {
    question = asked;
    code.textContent = question
      ? LANGUAGES[language](model.model, requestFor(model, question, ["modes"]))
      : "";
    status.textContent = "";
    for (const control of buttons) control.disabled = !question;
  };

  async function copy(chosen) {
    language = chosen;
    element.show(question);
    try {
      await navigator.clipboard.writeText(code.textContent);
      status.textContent = "Copied.";
    } catch {
      // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
      getSelection().selectAllChildren(code);
      status.textContent = "Selected below. Press Ctrl+C to copy it.";
    }
  }

  return element;
}

function curl(ref, request) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(BASE + path`v1/models/${ref}/predict`)}`,
    ...(currentKey() ? ['-H "Authorization: Bearer $LBFNN_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(request))}`,
  ].join(" \\\n  ");
}

function python(ref, { rows, ...options }) {
  const key = currentKey() ? ', key=os.environ["LBFNN_KEY"]' : "";
  return [
    ...(key ? ["import os", ""] : []),
    "from lbfnn import Client",
    "",
    `with Client(${literal(BASE.slice(0, -1))}${key}) as client:`,
    `    answer = client.model(${literal(ref)}).predict(`,
    `        ${literal(rows)},`,
    ...Object.entries(options).map(([name, value]) => `        ${name}=${literal(value)},`),
    "    )",
    "print(answer.predictions)",
  ].join("\n");
}

/** A Python literal. JSON's strings and numbers are Python's too. */
function literal(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, part]) => `${literal(name)}: ${literal(part)}`)
    .join(", ")}}`;
}
