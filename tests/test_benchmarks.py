import subprocess
import sys
from pathlib import Path

import pytest

from lbfnn.model import variants

ROOT = Path(__file__).parents[1]


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_the_parts_without_outside_peers_print_their_tables():
    expected = {
        "auto": ["recall of 1,", "IterativeImputer"],
        "bulk": ["Arrow", "Parquet"],
        "paths": [f"`{variant.name}` predict" for variant in variants()],
        "scaling": [f"`{variant.name}` training" for variant in variants()],
        "kernels": ["matrix product", "E step"],
        "largest": ["`elliptical`", "`auto`"],
    }
    done = benchmarks("--smoke", *expected)
    assert done.returncode == 0, done.stderr
    sections = done.stdout.split("\n## ")[1:]
    for section, words in zip(sections, expected.values(), strict=True):
        rows = [line for line in section.splitlines() if line.startswith("|")]
        assert len({row.count("|") for row in rows[:4]}) == 1, section
        assert all(any(word in row for row in rows) for word in words), section


def test_an_unknown_part_is_refused():
    done = benchmarks("mixture")
    assert done.returncode == 2
    assert "there is no part 'mixture'" in done.stderr
