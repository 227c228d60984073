"""The reader process may die, swell or hang. The service goes on."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from lbfnn.errors import InvalidInput
from lbfnn.schemas.tables import ReadOptions
from lbfnn.services.reader import Reader
from lbfnn.settings import Settings
from tests.support.processes import environment
from tests.support.tables import line
from tests.support.waiting import until


@pytest.fixture
def reading(tmp_path):
    """Makes a function that counts a file's rows in a reader of its own."""
    readers = []

    def make(**settings):
        readers.append(reader := Reader(Settings(**settings)))
        return lambda path: (
            reader.run("read_part", path, tmp_path / "out", ReadOptions(), None).rows
        )

    yield make
    for reader in readers:
        reader.close()


@pytest.fixture
def endless(tmp_path):
    """A file whose reading never ends."""
    os.mkfifo(tmp_path / "endless")
    return tmp_path / "endless"


def test_a_reader_that_dies_is_an_error_and_is_replaced(reading, endless, file):
    count, others = reading(), set(psutil.Process().children())
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(count, endless)
        until(lambda: set(psutil.Process().children()) - others).pop().kill()
        with pytest.raises(InvalidInput, match="status -9"):
            stuck.result()
    assert count(file(line())) == 200


def test_a_reader_is_stopped_at_its_time_limit(reading, endless):
    with pytest.raises(InvalidInput, match=r"more than 0\.2 seconds"):
        reading(reader_seconds=0.2)(endless)


def test_a_reader_is_stopped_at_its_memory_limit(reading, file):
    with pytest.raises(InvalidInput, match="more than 20 MB of memory"):
        reading(reader_memory_bytes="20MiB")(file(line()))


def test_a_hosts_main_module_is_not_run_again(tmp_path, file):
    script = tmp_path / "host.py"
    script.write_text(
        "import pathlib, sys\n"
        "from lbfnn.schemas.tables import ReadOptions\n"
        "from lbfnn.services.reader import Reader, Settings\n"
        "files = map(pathlib.Path, sys.argv[1:])\n"
        "print(Reader(Settings()).run('read_part', *files, ReadOptions(), None).rows)\n"
    )
    command = [sys.executable, script, file(line()), tmp_path / "out"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("200\n", "")
