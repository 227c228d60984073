"""Run the speed benchmarks, each in a process of its own, and print their tables as Markdown."""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import duration, machine, timed


class Part(NamedTuple):
    about: str
    full: str = ""
    smoke: str | None = "--smoke"


PARTS = {
    "mixtures": Part("`elliptical` recall and training, beside gmr and scikit-learn."),
    "grnn": Part(
        "`grnn` beside its peers. The targets are ratios of 6 for recall, 100 for the width "
        "search, and 30 for a million rows with answers within 1e-6.",
        smoke=None,
    ),
    "auto": Part("`auto` beside tree ensembles."),
    "mlserver": Part("One server process, beside MLServer."),
    "serving": Part(
        "Requests under load. The target is a p99 during training of at most 3 times the idle one.",
        "--seconds 2 --rounds 1",
        "--seconds 1 --rounds 1",
    ),
    "bulk": Part("Large tables over HTTP, beside the library."),
    "upload": Part("A large upload, beside polars.", "--rounds 2", "--megabytes 2 --rounds 1"),
    "startup": Part("The command line, beside bare imports.", "--runs 5", "--runs 1"),
    "paths": Part("Every variant and query, through every interface."),
    "scaling": Part("Time and memory at ten times the rows."),
    "processes": Part("A second worker, and a second server process."),
    "kernels": Part("The kernels' arithmetic, beside a matrix product's."),
    "largest": Part("Training on the largest table."),
}
USUAL = [name for name in PARTS if name != "largest"]


def run(name: str, smoke: bool) -> bool:
    """Whether the part ran to its end. A missed target shows in its table, and is no failure."""
    part = PARTS[name]
    print(f"\n## {name}\n\n{part.about}\n", flush=True)
    options = part.smoke if smoke else part.full
    if options is None:
        print("Skipped: it has no small form.")
        return True
    command = [sys.executable, "-m", f"benchmarks.{name}", *options.split()]
    seconds, status = timed(partial(subprocess.call, command, cwd=Path(__file__).parents[1]))
    print(f"\n{name} {'FAILED after' if status else 'took'} {duration(seconds)}", file=sys.stderr)
    return not status


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all but the last"
    )
    parser.add_argument("--smoke", action="store_true", help="shrink every size, to try the parts")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}. Choose from {', '.join(PARTS)}.")
    print(machine() + (". A smoke run, whose figures mean nothing." if options.smoke else ""))
    if failed := [name for name in options.parts or USUAL if not run(name, options.smoke)]:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
