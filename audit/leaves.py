"""An event's leaf: the header that is hashed into the tree. docs/audit-format.md lists its members.

A leaf is RFC 8785 JSON. It holds only strings, small whole numbers and lists of them, so writing
its members in sorted order gives that form at a fraction of the cost of a general encoder.
"""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from json.encoder import encode_basestring as quote
from typing import Any, NamedTuple

from audit import bodies
from audit.encoding import storable, to_base64, to_microseconds
from audit.errors import VerificationError
from audit.events import ACCESS_KINDS, Entry, Event

VERSION = 1

_decode = json.JSONDecoder().decode


class Header(NamedTuple):
    """A leaf's members."""

    seq: int
    time: datetime
    kind: str
    run: str | None
    actor: str
    patient: str | None
    labels: dict[str, list[str]]
    refs: Sequence[str]
    commitment: str
    erases: Sequence[int] = ()
    covers: Sequence[int] = ()
    covers_hash: str | None = None

    def columns(self) -> tuple[int, str, str | None, str, str | None]:
        """The index columns: time, kind, run, actor and patient.

        A run's own steps are found through the run, which spares them an entry in the patient index.
        """
        patient = self.patient if self.run is None or self.kind in ACCESS_KINDS else None
        return to_microseconds(self.time), self.kind, self.run, self.actor, patient


@dataclass(frozen=True, slots=True)
class Draft:
    """An event with all the work done that does not need the log's lock."""

    kind: str
    run: str | None
    actor: str
    patient: str | None
    labels: dict[str, list[str]]
    refs: Sequence[str]
    salt: bytes
    stored: bytes
    commitment: str
    erases: Sequence[int]

    def placed(self, seq: int, time: datetime, covered: Sequence[tuple[int, bytes]] | None = None) -> Header:
        """`covered` gives the seq and leaf hash of the events that this one commits to."""
        return Header(
            seq,
            time,
            self.kind,
            self.run,
            self.actor,
            self.patient,
            self.labels,
            self.refs,
            self.commitment,
            self.erases,
            [earlier for earlier, _ in covered] if covered else (),
            covers_hash(digest for _, digest in covered) if covered else None,
        )


def draft(
    entry: Entry, actor: str, run: str | None = None, patient: str | None = None, erases: Sequence[int] = ()
) -> Draft:
    salt = os.urandom(bodies.SALT_SIZE)
    stored = bodies.pack(entry.body)
    return Draft(
        storable(entry.kind),
        None if run is None else storable(run),
        storable(actor),
        None if patient is None else storable(patient),
        {storable(key): _names(values) for key, values in entry.labels.items()},
        _names(entry.refs) if entry.refs else (),
        salt,
        stored,
        bodies.commitment(salt, stored),
        erases,
    )


def covers_hash(leaf_hashes: Iterable[bytes]) -> str:
    return to_base64(sha256(b"".join(leaf_hashes)).digest())


def encode(header: Header, timestamp: str) -> bytes:
    """`timestamp` is the header's time as text, which a whole batch shares."""
    text = f'{{"actor":{quote(header.actor)},"body":"{header.commitment}"'
    if header.covers:
        text += f',"covers":[{",".join(map(str, header.covers))}],"covers_hash":"{header.covers_hash}"'
    if header.erases:
        text += f',"erases":[{",".join(map(str, header.erases))}]'
    text += f',"kind":{quote(header.kind)}'
    if header.labels:
        text += f',"labels":{encode_labels(header.labels)}'
    if header.patient is not None:
        text += f',"patient":{quote(header.patient)}'
    if header.refs:
        text += f',"refs":{_list(header.refs)}'
    if header.run is not None:
        text += f',"run":{quote(header.run)}'
    return f'{text},"seq":{header.seq},"time":"{timestamp}","v":{VERSION}}}'.encode()


def encode_labels(labels: dict[str, list[str]]) -> str:
    # RFC 8785 sorts names by their UTF-16 code units.
    keys = sorted(labels) if "".join(labels).isascii() else sorted(labels, key=_utf16)
    return f"{{{','.join([f'{quote(key)}:{_list(labels[key])}' for key in keys])}}}"


def decode(leaf: bytes, seq: int | None = None) -> Header:
    """Read a leaf. Given `seq`, also require that the leaf claims that place."""
    try:
        members = _decode(leaf.decode())
        header = Header(
            members["seq"],
            datetime.fromisoformat(members["time"]),
            members["kind"],
            members.get("run"),
            members["actor"],
            members.get("patient"),
            members.get("labels", {}),
            members.get("refs", ()),
            members["body"],
            members.get("erases", ()),
            members.get("covers", ()),
            members.get("covers_hash"),
        )
        # Writing the leaf again checks the type of every member, and that nothing hides beside them.
        is_canonical = (
            encode(header, members["time"]) == leaf
            and header.time.tzinfo is not None
            and {type(header.seq), *map(type, header.covers), *map(type, header.erases)} == {int}
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        is_canonical = False
    if not is_canonical:
        raise VerificationError(f"its leaf is not in format version {VERSION}.", seq)
    if seq is not None and header.seq != seq:
        raise VerificationError(f"it holds the leaf of event {header.seq}.", seq)
    return header


def to_event(seq: int, leaf: bytes, stored: bytes | None) -> Event:
    header = decode(leaf, seq)
    try:
        body: dict[str, Any] | None = None if stored is None else _decode(bodies.text_of(stored))
    except (ValueError, TypeError):
        raise VerificationError("its body cannot be read.", seq) from None
    labels = {key: tuple(values) for key, values in header.labels.items()}
    return Event(
        seq,
        header.time,
        header.kind,
        header.run,
        header.actor,
        header.patient,
        labels,
        tuple(header.refs),
        body,
    )


def _names(values: Sequence[str]) -> list[str]:
    # A lone string is a Sequence[str] too, and no type checker would object to it.
    return list(dict.fromkeys(map(storable, [values] if isinstance(values, str) else values)))


def _list(values: Sequence[str]) -> str:
    return f"[{','.join(map(quote, values))}]"


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-be")
