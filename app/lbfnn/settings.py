"""Every setting of the service. Each is also an `LBFNN_*` environment variable."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    TypeAdapter,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Size = Annotated[int, BeforeValidator(TypeAdapter(ByteSize).validate_python), Field(gt=0)]
MB = 2**20
GB = 2**30


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LBFNN_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    processes: PositiveInt = 1
    root_path: str = ""
    """The path prefix that a proxy strips, such as `/ml`."""
    worker: bool = True
    """Whether the API keeps a worker process of its own."""
    demo: bool = False
    drain_seconds: PositiveInt = 20
    """How long requests in flight may take after SIGTERM."""

    data_dir: Annotated[Path, AfterValidator(lambda path: path.resolve())] = Path("lbfnn-data")
    database_url: str | None = Field(default=None, repr=False)
    """By default, a SQLite file in `data_dir`."""
    database_password_file: Path | None = None

    access: Literal["keys", "local", "open"] = "keys"
    """`local` needs no key from this machine until one exists. `serve` picks it on loopback."""
    bootstrap_key: SecretStr | None = None
    bootstrap_key_file: Path | None = None
    cors_origins: Annotated[list[str], NoDecode] = []

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["json", "text"] = "json"
    log_requests: bool = True
    metrics_dir: Path | None = None
    """Where the processes of one server pool their metrics. `serve --processes` sets it."""

    max_upload_bytes: Size = 512 * MB
    max_unpacked_bytes: Size = 2 * GB
    max_json_bytes: Size = 64 * MB
    max_columns: PositiveInt = 2000
    max_modelled_columns: PositiveInt = 256
    max_answer_cells: PositiveInt = 50_000_000
    max_queued_jobs: PositiveInt = 1000
    max_large_requests: PositiveInt = 4
    max_wait_seconds: PositiveFloat = 300
    model_cache_bytes: Size = 1 * GB
    reader_memory_bytes: Size = 4 * GB
    reader_seconds: PositiveFloat = 300

    concurrent_jobs: PositiveInt = 1
    """How many jobs one worker trains at a time."""
    job_memory_bytes: Size = 8 * GB
    job_seconds: PositiveFloat = 6 * 3600
    job_attempts: PositiveInt = 3
    """A job fails once it has crashed this many times."""
    job_niceness: int = Field(default=19, ge=0, le=19)
    takeover_seconds: PositiveFloat = 10
    """How long a worker may be silent before its jobs go to another."""

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    def environment(self) -> dict[str, str]:
        """The variables that give another process these settings, without the bootstrap key."""
        values = self.model_dump(mode="json") | {
            "bootstrap_key": None,
            "bootstrap_key_file": None,
            "cors_origins": ",".join(self.cors_origins),
        }
        return {f"LBFNN_{name.upper()}": _text(value) for name, value in values.items()}


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
