"""Makes docs/figures/console.png from the demo model: `python -m scripts.screenshot`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.console.browsing import Console, chromium
from tests.support.processes import Server
from tests.support.waiting import until

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "console.png"


def main() -> None:
    with TemporaryDirectory() as folder, Server("--demo", data_dir=Path(folder, "data")) as server:
        until(lambda: server.http.get("/v1/models/demo").is_success, 400, "the demo model")
        with chromium() as browser:
            page = browser.new_page(
                viewport={"width": 1200, "height": 864}, device_scale_factor=1.5
            )
            console = Console(page, server.url)
            console.open("ask", "demo", known={"water": 175, "age": 28, "strength": 50})
            page.get_by_text("data nearest the held values").wait_for()
            page.wait_for_load_state("networkidle")
            page.screenshot(path=FIGURE)


if __name__ == "__main__":
    main()
