"""How long the command line takes, beside a bare import of the libraries that it is built on.

python -m benchmarks.startup [--runs 15]
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import duration, machine, print_table
from lbfnn.cli import demo
from tests.support.processes import Server, environment

BASELINE = "import httpx, pydantic, typer"
LBFNN = Path(sys.executable).with_name("lbfnn")
ARGUMENTS = ["--help", "predict demo cement=300 water=180 --target strength"]


def timed(command: list[str], env: dict[str, str]) -> tuple[float, float]:
    """The seconds on the clock, and on the processor."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder: Path, runs: int) -> dict[str, tuple[float, ...]]:
    """Each command's least times. They take turns, so that noise falls on all alike."""
    commands = {f'python -c "{BASELINE}"': [sys.executable, "-c", BASELINE]}
    commands |= {f"lbfnn {words}": [str(LBFNN), *words.split()] for words in ARGUMENTS}
    with Server(data_dir=folder / "data") as server:
        server.train(demo.table().write_csv().encode(), "demo")
        # Every module has its bytecode after the first turn, as it has after `pip install`.
        env = environment(url=server.url) | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        turns = [{name: timed(c, env) for name, c in commands.items()} for _ in range(runs + 1)]
    return {n: tuple(map(min, zip(*(turn[n] for turn in turns), strict=True))) for n in commands}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    with TemporaryDirectory() as folder:
        times = measure(Path(folder), runs)
    base_clock, base_cpu = next(iter(times.values()))
    print(machine(), end="\n\n")
    print_table(
        ["command", "time", "ratio", "processor time", "ratio"],
        (
            [f"`{name}`", duration(t), f"{t / base_clock:.2f}", duration(c), f"{c / base_cpu:.2f}"]
            for name, (t, c) in times.items()
        ),
    )


if __name__ == "__main__":
    main()
