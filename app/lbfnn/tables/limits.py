"""How large a table may be."""

from dataclasses import dataclass

from lbfnn.errors import InvalidInput, TooLarge

BYTES_PER_CELL = 8


@dataclass(frozen=True)
class ReadLimits:
    """Bounds on a table as it is once unpacked, where each cell counts for at least 8 bytes."""

    max_unpacked_bytes: int = 2 * 1024**3
    max_columns: int = 2000

    def check_bytes(self, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise TooLarge(
                "unpacked_too_large",
                f"The table unpacks to more than the limit of {self.max_unpacked_bytes:,} bytes. "
                "Send fewer rows or columns.",
            )

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.max_columns:
            raise InvalidInput(
                "too_many_columns",
                f"The table has {columns:,} columns or more, and the limit is "
                f"{self.max_columns:,}. Leave out those that you do not need.",
            )
        self.check_bytes(rows * columns * BYTES_PER_CELL)
