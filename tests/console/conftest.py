import pytest

from tests.console import tables
from tests.console.browsing import CHROMIUM, Console, chromium


@pytest.fixture(scope="module")
def browser():
    """Not kept for the session: while Playwright runs, other tests cannot start an event loop."""
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_console(browser):
    """Opens a tab for a server. The test fails if the browser logs anything."""
    opened = []

    def new(url):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        opened.append(Console(context.new_page(), url))
        return opened[-1]

    yield new
    for console in opened:
        console.page.context.close()
        assert console.errors == []


@pytest.fixture
def console(new_console, sqlite_server):
    return new_console(sqlite_server.url)


@pytest.fixture(scope="session")
def parabola(sqlite_server):
    return sqlite_server.train(tables.parabola(), params={"components": 12})


@pytest.fixture(scope="session")
def awkward(sqlite_server):
    return sqlite_server.train(tables.awkward())
