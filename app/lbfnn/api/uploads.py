"""An uploaded file: the multipart field `file`, or else the body itself."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from lbfnn.api.call import Call, check_size
from lbfnn.errors import InvalidInput

_FORM_BYTES = 16 * 1024  # what a multipart form may add to its file
_CURE = "Send one file in the field 'file', and any options in the query string."


class Upload(NamedTuple):
    path: Path
    filename: str


@asynccontextmanager
async def receive_upload(call: Call) -> AsyncIterator[Upload]:
    """Stream the upload to a file, which is deleted on leaving."""
    limit = call.context.settings.max_upload_bytes
    async with contextmanager_in_threadpool(call.runtime.scratch()) as folder:
        path, filename = folder / "upload", ""
        with path.open("wb") as file:
            if call.media_type == b"multipart/form-data":
                filename = await _copy_from_form(call, file, limit)
            else:
                async for chunk in call.chunks(limit):
                    file.write(chunk)
        yield Upload(path, filename)


async def _copy_from_form(call: Call, target: BinaryIO, limit: int) -> str:
    parser = MultiPartParser(call.headers, call.chunks(limit + _FORM_BYTES), max_files=1)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidInput("invalid_form", f"{error.message} {_CURE}") from None
    try:
        field = form.get("file")
        if not isinstance(field, UploadFile) or len(form.multi_items()) > 1:
            raise InvalidInput("invalid_form", f"The form is not one whole file. {_CURE}")
        check_size(field.size or 0, limit)
        if await field.read(1) == b"" and field.size:  # the parser rewinds a file that it ended
            raise InvalidInput("invalid_form", "The form is cut short. Send it again.")
        await field.seek(0)
        await run_in_threadpool(shutil.copyfileobj, field.file, target)
        return field.filename or ""
    finally:
        await form.close()
