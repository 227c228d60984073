import pytest

from lbfnn.schemas.tables import ReadOptions
from lbfnn.services import datasets
from lbfnn.services.runtime import Runtime
from lbfnn.settings import Settings


@pytest.fixture(scope="package")
def settings(new_storage):
    return Settings(**new_storage(), worker=False, access="open")


@pytest.fixture(scope="package")
def rt(settings):
    """The services with no HTTP and no worker, on each database."""
    with Runtime(settings) as runtime:
        yield runtime


@pytest.fixture
def file(tmp_path):
    """Writes bytes to a new file."""

    def write(content):
        path = tmp_path / str(hash(content))
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def upload(rt, file):
    def create(content, idempotency_key=None, **options):
        options = ReadOptions(**options)
        return datasets.create(rt, file(content), options=options, idempotency_key=idempotency_key)

    return create
