"""Chromium, and the console as a user works it."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import orjson
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
PATIENCE = 120_000  # ms; a first job may have to compile its kernels


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


class Console:
    """One tab. `errors` holds what the browser complained of, and any request to another place."""

    def __init__(self, page, url):
        self.page, self.url, self.errors = page, url, []
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("request", self._check_address)

    def _check_address(self, request):
        if not request.url.startswith((self.url, "blob:")):
            self.errors.append(f"asked for {request.url}")

    def allow(self, status):
        """Chromium logs every refused request, whether or not the page deals with it."""
        self.errors[:] = [text for text in self.errors if f"status of {status} " not in text]

    def open(self, name="", id="", known=None):
        query = "" if known is None else "?" + urlencode({"known": orjson.dumps(known)})
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}/#/{name}/{quote(id)}{query}")
        self.page.get_by_role("heading", level=1).wait_for()
        self.settle()

    def visit(self, name):
        """Go to a page by its tab."""
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(self.page.locator("[aria-current=page]")).to_have_text(name)
        self.settle()

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def expect_heading(self, text):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(text)
        self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def error_of(self, label):
        """The error that belongs to a control."""
        return self.page.locator(f"#{self.control(label).get_attribute('aria-describedby')}")

    def choose_file(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").set_input_files(file)

    def download(self, button):
        with self.page.expect_download() as download:
            self.click(button)
        return download.value

    def field(self, column):
        return self.card("Question").get_by_label(column, exact=True)

    def mark(self, column, role):
        self.control(f"Role of {column}").get_by_label(role).check()

    def answer(self, column):
        return self.page.get_by_role("article", name=column, exact=True)

    def value(self, column):
        """The answer in full, as its tooltip has it."""
        self.settle()
        return self.answer(column).locator("[title]").get_attribute("title")

    def shown_numbers(self, column):
        self.settle()
        text = self.answer(column).locator(".value").inner_text()
        return [float(number) for number in re.findall(r"-?[\d.]+", text)]

    def drawn(self, label):
        """The points of each series in a chart."""
        chart = self.page.get_by_role("img", name=label, exact=True)
        chart.scroll_into_view_if_needed()
        expect(chart.locator("canvas")).to_have_attribute("width", re.compile(r"\d"))
        read = "canvas => Chart.getChart(canvas).data.datasets.map(series => series.data)"
        return chart.locator("canvas").evaluate(read)
