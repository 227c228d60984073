// Starts the console.

import { get } from "./api.js";
import { askPage } from "./ask/page.js";
import { dataPage } from "./data/page.js";
import { h } from "./dom.js";
import { filesPage } from "./files/page.js";
import { askForKey } from "./key.js";
import { modelPage } from "./model/page.js";
import { link, refresh, start } from "./router.js";
import { forgetChoices } from "./subject.js";
import { trainPage } from "./train/page.js";
import { button, emptyPage } from "./widgets.js";

const PAGES = new Map([
  ["data", dataPage],
  ["train", trainPage],
  ["model", modelPage],
  ["ask", askPage],
  ["files", filesPage],
]);

start(async (route) => {
  try {
    const page = PAGES.has(route.page) ? route.page : await firstPage();
    for (const tab of document.querySelectorAll("nav a")) {
      tab.ariaCurrent = tab.hash === link(page) ? "page" : null;
    }
    return await PAGES.get(page)({ ...route, id: decodeURIComponent(route.id) });
  } catch (error) {
    return failedPage(error);
  }
});

async function firstPage() {
  return (await get("models", { limit: 1 })).items.length ? "ask" : "data";
}

function failedPage(error) {
  if (error.lacksKey) {
    const enter = button("Enter a key", async () => (await askForKey()) && refresh(), ".primary");
    const weak = error.code === "insufficient_scope";
    const why = weak ? `${error.message} You can still use Model, Ask and Files.` : null;
    return emptyPage(weak ? "This page needs a stronger key" : "This page needs a key", why, enter);
  }
  if (error.status === 404) {
    forgetChoices();
    return emptyPage("Not found", error.message, h("a.button", { href: "#/" }, "Start again"));
  }
  return emptyPage("This page could not be loaded", error.message, button("Try again", refresh));
}
