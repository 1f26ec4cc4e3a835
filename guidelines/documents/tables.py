"""Tables as text that can be quoted."""

from collections.abc import Iterable, Sequence

from guidelines.documents.document import Block

CELL_BREAK = " | "


def table_block(rows: Iterable[Sequence[str]], header_rows: int = 1, page: int | None = None) -> Block:
    return Block("\n".join(CELL_BREAK.join(row).rstrip(" |") for row in rows), page, header_rows)
