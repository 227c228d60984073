import os
import random
from datetime import timedelta

import pytest
import sqlalchemy as sa

from lbfnn.errors import Conflict, InvalidInput
from lbfnn.schemas.tables import ReadOptions
from lbfnn.services import datasets
from lbfnn.storage import blobs
from lbfnn.storage.rows import BlobRow, ChunkRow
from tests.support.tables import line


def stored(rt):
    with rt.database.read() as db:
        return set(db.scalars(sa.union(sa.select(BlobRow.id), sa.select(ChunkRow.blob))))


@pytest.mark.parametrize("size", [0, 1, blobs.CHUNK_BYTES, 2 * blobs.CHUNK_BYTES + 1])
def test_a_blob_comes_back_as_it_went_in(rt, file, size):
    content = random.Random(size).randbytes(size)
    with blobs.staging(rt.database) as staged:
        blob = staged.store(file(content))
        assert blobs.read(rt.database, blob) == content
    assert blob not in stored(rt)


def test_a_blob_deleted_midway_is_an_error_and_not_a_short_value(rt, file):
    with blobs.staging(rt.database) as staged:
        pieces = blobs.chunks(rt.database, staged.store(file(bytes(blobs.CHUNK_BYTES + 1))))
        next(pieces)
    with pytest.raises(Conflict):
        next(pieces)


def test_the_sweep_takes_old_orphans_and_stray_chunks_only(rt, file, upload):
    upload(line())
    before = stored(rt)
    orphan = blobs.Staging(rt.database).store(file(b"of a process that died"))
    with rt.database.write() as db:
        db.add(ChunkRow(blob="deleted", number=3, data=b"stray"))
    blobs.sweep(rt.database)
    assert stored(rt) == before | {orphan}
    blobs.sweep(rt.database, age=timedelta(0))
    assert stored(rt) == before


def test_refused_reread_and_deleted_datasets_leave_nothing(rt, file, upload):
    before = stored(rt)
    with pytest.raises(InvalidInput):
        upload(b"")
    dataset = upload(line())
    with pytest.raises(InvalidInput):
        datasets.append(rt, dataset.id, file(b"x,z\n1,2\n"), options=ReadOptions())
    datasets.reread(rt, dataset.id, options=ReadOptions(separator=","))
    assert len(stored(rt) - before) == 2
    datasets.delete(rt, dataset.id)
    assert stored(rt) == before
    assert not any((rt.settings.data_dir / "scratch").iterdir())


def test_the_sweep_takes_old_scratch_folders_only(rt):
    old = rt.settings.data_dir / "scratch" / "old"
    old.mkdir()
    os.utime(old, (0, 0))
    with rt.scratch() as fresh, rt.scratch():
        assert (old.exists(), fresh.exists()) == (False, True)
