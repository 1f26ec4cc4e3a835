"""Documents and passages in the site database, whose own index finds candidates and ranks nothing."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from guidelines.documents.document import Kind

_metadata = sa.MetaData()
documents = sa.Table(
    "documents",
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text),
    sa.Column("origin", sa.Text),
    sa.Column("digest", sa.Text),
    sa.Column("title", sa.Text),
    sa.Column("drug", sa.Text),
    sa.Column("names", sa.JSON),
    sa.Column("version", sa.Integer),
    sa.Column("date", sa.Date),
    sa.Column("url", sa.Text),
    sa.Column("passages", sa.Integer),
)
passages = sa.Table(
    "passages",
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("document_id", sa.Integer, sa.ForeignKey(documents.c.id)),
    sa.Column("kind", sa.Text),
    sa.Column("kidney", sa.Integer),
    sa.Column("page", sa.Integer),
    sa.Column("section", sa.Text),
    sa.Column("text", sa.Text),
    sa.Column("terms", sa.Text),
)

Change = Literal["added", "replaced", "unchanged", "older"]


class Piece(NamedTuple):
    """A passage as it is stored. `kidney` is 0 unless it speaks of kidney function."""

    kind: Kind
    kidney: int
    page: int | None
    section: str
    text: str
    terms: str


@dataclass(frozen=True, slots=True)
class Entry:
    """A document ready to store. It takes the place of any with the same `key` or `origin`."""

    key: str
    origin: str | None
    digest: str
    title: str
    drug: str | None
    names: tuple[str, ...]
    version: int | None
    date: datetime.date | None
    url: str | None
    pieces: tuple[Piece, ...]


class Candidate(NamedTuple):
    id: int
    kind: Kind
    kidney: int
    page: int | None
    section: str
    text: str
    terms: str
    title: str
    drug: str | None
    date: datetime.date | None
    url: str | None


_CANDIDATES = (
    sa.select(*(passages.c[name] if name in passages.c else documents.c[name] for name in Candidate._fields))
    .select_from(passages.join(documents))
    .order_by(passages.c.id)
)
_OF_DRUG = _CANDIDATES.where(
    documents.c.drug == sa.bindparam("drug"), passages.c.kidney >= sa.bindparam("kidney")
)
_STATE = sa.select(sa.func.max(documents.c.id), sa.func.count() - sa.func.count(documents.c.drug))


class State(NamedTuple):
    """Ids are never reused, so `newest` changes whenever the documents do."""

    newest: int | None
    site_documents: int


def state(connection: sa.Connection) -> State:
    return State(*connection.execute(_STATE).one())


def of_drug(connection: sa.Connection, drug: str, *, kidneys_only: bool) -> list[Candidate]:
    return [
        Candidate(*row) for row in connection.execute(_OF_DRUG, {"drug": drug, "kidney": int(kidneys_only)})
    ]


def matching(
    connection: sa.Connection, needs: Sequence[Iterable[str]], most: int | None = None
) -> list[Candidate]:
    """Passages that hold, for every need, all the terms of one of its phrases."""
    if connection.dialect.name == "sqlite":
        expression = " AND ".join(f"({' OR '.join(map(_fts_phrase, phrases))})" for phrases in needs)
        found = sa.text("SELECT rowid FROM passage_terms WHERE passage_terms MATCH :expression")
        condition: sa.ColumnElement[bool] = passages.c.id.in_(
            found.bindparams(expression=expression).columns(rowid=sa.Integer)
        )
    else:
        holds = sa.func.string_to_array(passages.c.terms, sa.literal_column("' '")).bool_op("@>")
        condition = sa.and_(
            *(sa.or_(*(holds(sa.func.string_to_array(p, " ")) for p in each)) for each in needs)
        )
    return [Candidate(*row) for row in connection.execute(_CANDIDATES.where(condition).limit(most))]


def _fts_phrase(phrase: str) -> str:
    """Terms hold only letters and digits, and the quotes keep one such as `near` from being an operator."""
    return "(" + " AND ".join(f'"{term}"' for term in phrase.split()) + ")"


def save(engine: sa.Engine, entries: Iterable[Entry]) -> list[tuple[Change, tuple[str, ...]]]:
    """In one transaction. Gives what became of each entry, with the titles that it replaced."""
    with engine.begin() as connection:
        is_sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if is_sqlite else "LOCK TABLE documents IN EXCLUSIVE MODE"
        )
        return [_save(connection, entry) for entry in entries]


def _save(connection: sa.Connection, entry: Entry) -> tuple[Change, tuple[str, ...]]:
    same = documents.c.key == entry.key
    if entry.origin:
        same |= documents.c.origin == entry.origin
    earlier = connection.execute(sa.select(documents).where(same)).all()
    if [old.digest for old in earlier] == [entry.digest]:
        return "unchanged", ()
    if entry.drug and any(_is_older(entry, old.version, old.date) for old in earlier):
        return "older", ()
    for old in earlier:
        connection.execute(passages.delete().where(passages.c.document_id == old.id))
        connection.execute(documents.delete().where(documents.c.id == old.id))
    values = {name: getattr(entry, name) for name in documents.c.keys() if name not in ("id", "passages")}  # noqa: SIM118
    insert = documents.insert().returning(documents.c.id)
    document_id = connection.execute(insert, {**values, "passages": len(entry.pieces)}).scalar_one()
    connection.execute(passages.insert(), [{"document_id": document_id, **p._asdict()} for p in entry.pieces])
    return "replaced" if earlier else "added", tuple(old.title for old in earlier)


def _is_older(entry: Entry, version: int | None, date: datetime.date | None) -> bool:
    if entry.version is not None and version is not None and entry.version != version:
        return entry.version < version
    return (entry.date or datetime.date.min) < (date or datetime.date.min)
