"""What every command starts from."""

import getpass
import re
import socket
from typing import TYPE_CHECKING

import typer

from clinical_agent.caller import Caller, Role

if TYPE_CHECKING:
    from clinical_agent.app import App

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def open_app() -> "App":
    from clinical_agent.app import App
    from clinical_agent.settings import Settings

    return App(Settings())


def operator(role: Role) -> Caller:
    """Whoever can run a command holds the databases and keys, so the role is theirs to choose."""
    return Caller(f"cli:{getpass.getuser()}", frozenset({role}), socket.gethostname())


def show(text: str) -> None:
    """Print a result. Text from a record or a document must not steer the terminal."""
    typer.echo(_CONTROLS.sub("\ufffd", text))
