"""Folders for files on their way to or from the database."""

import errno
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from lbfnn.settings import Settings
from lbfnn.storage.database import disk_full


def prepare(settings: Settings) -> None:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    _root(settings).mkdir(exist_ok=True)


@contextmanager
def folder(settings: Settings) -> Iterator[Path]:
    """An empty folder that is deleted on leaving. Running out of room in it is `StorageFull`."""
    _sweep(settings)
    try:
        with TemporaryDirectory(dir=_root(settings)) as name:
            yield Path(name)
    except OSError as error:
        # polars gives the cause as text alone
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
            raise disk_full() from error
        raise


def _sweep(settings: Settings) -> None:
    """Delete the folders of processes that died, once no job could still be using them."""
    cutoff = time.time() - settings.job_seconds - 3600
    for path in _root(settings).iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff:
                shutil.rmtree(path, ignore_errors=True)


def _root(settings: Settings) -> Path:
    return settings.data_dir / "scratch"
