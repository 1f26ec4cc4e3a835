"""Examines an installation. It creates, migrates and logs nothing, so it is safe beside a running server."""

import difflib
import inspect
import os
import shlex
import stat
from asyncio import get_running_loop
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import httpx
from pydantic import BaseModel
from sqlalchemy import Connection, create_engine, make_url, text

from audit.checkpoints import CheckpointFolder
from audit.log import is_empty
from clinical_agent import database
from clinical_agent.app import App
from clinical_agent.errors import SetupError
from clinical_agent.grants import ungranted_site_tables
from clinical_agent.models.client import Fault
from clinical_agent.models.configure import build_model, open_client
from clinical_agent.models.prompt import Prompt
from clinical_agent.models.spending import Spending
from clinical_agent.models.transcript import line
from clinical_agent.privacy.site import load_site_masking
from clinical_agent.settings import ENV_PREFIX, Settings, unknown_variables
from clinical_agent.signin.oidc import ProviderError
from tools.records.fhir.client import FetchError, FhirClient
from tools.records.record import UnknownPatientError
from tools.records.store import ImportedRecords

Level = Literal["ok", "warning", "fault", "skipped"]

_MIGRATE = "As the role that owns the tables, run `clinical-agent migrate --grant ROLE`."
_NOBODY = "clinical-agent-doctor"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MODEL_FIXES = {
    "http_400": f"Check {ENV_PREFIX}MODEL and _MODEL_API. The server must take a JSON schema for its reply.",
    "http_401": f"Check {ENV_PREFIX}MODEL_API_KEY.",
    "http_403": f"Check {ENV_PREFIX}MODEL_API_KEY, and that it may use this model.",
    "http_404": f"Check that {ENV_PREFIX}MODEL_URL ends in /v1, and {ENV_PREFIX}MODEL and _MODEL_API.",
    "http_429": "Check the account's quota, or try again later.",
    "timeout": f"Use a faster model, or raise {ENV_PREFIX}TIMEOUT_S.",
}


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    text: str
    fix: str = ""


_Check = Callable[[], Iterator[Finding] | Awaitable[Finding]]


class _Ready(BaseModel):
    ready: bool


async def examine(explain: Callable[[Exception], str]) -> AsyncIterator[tuple[str, Finding]]:
    """Each finding under its subject. `explain` words an exception as the other commands would."""
    for name in unknown_variables():
        yield "settings", _unknown(name)
    try:
        settings = Settings()
    except ValueError as error:
        yield "settings", Finding("fault", explain(error), "Correct or unset it, and run this again.")
        return
    async with App(settings) as app:
        for subject, check, fix in _Doctor(app).checks():
            try:
                findings = check()
                for finding in [await findings] if inspect.isawaitable(findings) else findings:
                    yield subject, finding
            except Exception as error:
                yield subject, Finding("fault", explain(error), fix)


class _Doctor:
    """The App migrates a database as it opens it, so it is used only for one that is up to date."""

    def __init__(self, app: App) -> None:
        self._app, self._settings = app, app.settings
        self._states: dict[database.Schema, Literal["new", "current"]] = {}
        self._has_keys = False

    def checks(self) -> list[tuple[str, _Check, str]]:
        """Each with what to do if it raises."""
        reach = f"Check {ENV_PREFIX}{{}}_URL, and that the database is running and lets this user in."
        edit = f"Correct that file, or {ENV_PREFIX}{{}}."
        return [
            ("settings", self._choices, ""),
            ("audit database", lambda: self._database("audit"), reach.format("AUDIT")),
            ("site database", lambda: self._database("site"), reach.format("SITE")),
            (
                "keys",
                self._keys,
                f"Check {ENV_PREFIX}KEY_DIR. Never make new keys for a log that has events.",
            ),
            ("checkpoints", self._checkpoints, f"Check {ENV_PREFIX}CHECKPOINT_DIR and _AUDIT_URL."),
            ("rules", self._rules, edit.format("RULES_DIR")),
            ("masking", self._masking, edit.format("MASKING_FILE")),
            ("code map", self._code_map, edit.format("CODE_MAP")),
            ("record source", self._records, f"Check {ENV_PREFIX}FHIR_URL and the FHIR credentials."),
            ("model", self._model, f"Correct it, or unset {ENV_PREFIX}MODEL_URL to answer without a model."),
            ("sign-in", self._sign_in, f"Check {ENV_PREFIX}OIDC_ISSUER and the other OIDC settings."),
        ]

    def _choices(self) -> Iterator[Finding]:
        settings = self._settings
        yield Finding("ok", f"Every value is valid. The home folder is {settings.home}.")
        yield from _writable(settings.home)
        if settings.allow_erasure:
            yield Finding(
                "warning", "Erasure is on.", f"Set {ENV_PREFIX}ALLOW_ERASURE only for `audit erase`."
            )
        for name, address in (("MODEL_URL", settings.model_url), ("FHIR_URL", settings.fhir_url)):
            if address and address.startswith("http://") and httpx.URL(address).host not in _LOOPBACK:
                yield Finding("warning", f"{ENV_PREFIX}{name} is not encrypted.", "Use an https address.")

    def _database(self, schema: database.Schema) -> Iterator[Finding]:
        url = self._settings.audit_database if schema == "audit" else self._settings.site_database
        parsed = make_url(url)
        is_sqlite = parsed.get_backend_name() == "sqlite"
        if is_sqlite:
            path = Path(parsed.database or "")
            if not path.exists():
                self._states[schema] = "new"
                yield Finding("ok", f"{path} will be created on first use.")
                if path.parent != self._settings.home and not path.parent.is_dir():
                    yield Finding("fault", f"The folder {path.parent} does not exist.", "Create it.")
                return
            yield from _writable(path)
            yield from _private(path)
        engine = database.connect(url)
        try:
            with database.explaining_refusals(schema), engine.connect() as connection:
                if not database.is_current(connection, schema):
                    fix = "Back it up, and run `clinical-agent migrate`." if is_sqlite else _MIGRATE
                    yield Finding("fault", "Its tables are missing, or are an older version's.", fix)
                    return
                place = parsed.database if is_sqlite else f"{parsed.database} on PostgreSQL"
                yield Finding("ok", f"{place} is up to date.")
                if not is_sqlite:
                    yield from _postgresql(connection, schema)
            self._states[schema] = "new" if schema == "audit" and is_empty(engine) else "current"
        finally:
            engine.dispose()

    def _keys(self) -> Iterator[Finding]:
        folder = self._settings.key_folder
        if folder.is_dir():
            for path in (folder, *sorted(folder.glob("*.key"))):
                yield from _private(path)
        if "audit" not in self._states:
            yield Finding("skipped", "They cannot be compared with the audit database.")
        elif self._states["audit"] == "new":
            yield Finding("ok", f"The log is empty, so missing keys will be made in {folder}.")
            yield from _writable(folder)
        else:
            _ = self._app.log
            self._has_keys = True
            yield Finding("ok", f"{folder} holds this log's keys.")

    def _checkpoints(self) -> Iterator[Finding]:
        folder = self._settings.checkpoint_folder
        yield from _writable(folder)
        if self._states.get("audit") == "new":
            if CheckpointFolder(folder).newest():
                fix = f"Check {ENV_PREFIX}AUDIT_URL, or restore the audit database from its backup."
                yield Finding("fault", f"The log is empty, but {folder} holds a log's checkpoints.", fix)
            else:
                yield Finding("ok", f"They will be saved in {folder}.")
        elif not self._has_keys:
            yield Finding("skipped", "They cannot be compared without the audit database and its keys.")
        elif (state := self._app.log.state()).saved_size is None:
            fix = f"Check {ENV_PREFIX}CHECKPOINT_DIR; for a new log, run `clinical-agent audit checkpoint`."
            yield Finding("warning", f"{folder} holds none, so a cut or restored log would not show.", fix)
        else:
            covered = f"{state.saved_size:,} of {state.size:,} events"
            yield Finding("ok", f"The log agrees with the newest, which covers {covered}.")

    def _rules(self) -> Iterator[Finding]:
        rulebook = self._app.rulebook
        yield Finding(
            "ok", f"{len(rulebook.drugs)} drugs have one, {len(rulebook.site_rules)} from this site."
        )

    def _masking(self) -> Iterator[Finding]:
        if file := self._settings.masking_file:
            load_site_masking(file)
            yield Finding("ok", f"{file} is valid.")

    def _code_map(self) -> Iterator[Finding]:
        if file := self._settings.code_map:
            _ = self._app.code_map
            yield Finding("ok", f"{file} is valid.")

    async def _records(self) -> Finding:
        settings = self._settings
        if settings.fhir_url:
            return await self._fhir(settings.fhir_url)
        if "site" not in self._states:
            return Finding("skipped", "Imported records are in the site database.")
        if self._states["site"] == "current" and ImportedRecords(self._app.site_engine).list_patients(
            limit=1
        ):
            return Finding("ok", "Imported records can be read.")
        fix = f"Run `clinical-agent import FILE`, or set {ENV_PREFIX}FHIR_URL."
        return Finding("warning", "There are no patients, so a question must state its own values.", fix)

    async def _fhir(self, url: str) -> Finding:
        try:
            await self._app.records.find(_NOBODY, self._settings.timeout_s / 2)
        except UnknownPatientError:
            # A wrong address knows no patient either, but it has no capability statement.
            try:
                async with aclosing(FhirClient(url, None, None, (), None)) as client:
                    await client.read("metadata")
            except FetchError as error:
                if error.status not in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                    fix = f"Set {ENV_PREFIX}FHIR_URL to the server's base, the address before /Patient."
                    return Finding("fault", f"Asked for its metadata, the FHIR server {error}.", fix)
        return Finding("ok", "The FHIR server answers a search for a patient.")

    async def _model(self) -> Finding:
        settings = self._settings
        if not settings.model_url:
            if settings.model or settings.model_api_key:
                fix = f"Set {ENV_PREFIX}MODEL_URL."
                return Finding(
                    "warning", "A model's name or key is set, but no address, so none is used.", fix
                )
            return Finding("ok", "None is set, so the protocol planner answers.")
        prompt = Prompt('Reply with {"ready": true}.', _Ready)
        async with aclosing(open_client(settings)) as client:
            # Nothing is reserved against a cap, so the site database is never connected to.
            unused = partial(Spending, create_engine("sqlite://"), None, None)
            frame = build_model(settings, client, unused).frame(prompt)
            body = frame.before + line(line({"question": "Are you ready?"})).encode() + frame.after
            reply = await client.send(body, get_running_loop().time() + settings.timeout_s)
        if isinstance(reply, Fault):
            fix = _MODEL_FIXES.get(reply.code, f"Check {ENV_PREFIX}MODEL_URL and _MODEL_API, and the server.")
            return Finding("fault", f"A test request failed: {reply.code}.", fix)
        if reply.ending == "cut":
            fix = f"Raise {ENV_PREFIX}MODEL_MAX_OUTPUT_TOKENS."
            return Finding("fault", "The reply to a test request was cut off.", fix)
        if not isinstance(prompt.read(reply.text), _Ready):
            fix = "Use a model and a server that support structured output."
            return Finding("fault", "The reply to a test request did not follow its JSON schema.", fix)
        return Finding("ok", f"{settings.model} answers in the schema that it is given.")

    async def _sign_in(self) -> Finding:
        if (provider := self._app.identity_provider) is None:
            return Finding("ok", "No identity provider is set, so people sign in with keys.")
        try:
            await provider.sign_in_url(_NOBODY, "/")
        except ProviderError as error:
            raise SetupError(str(error)) from None
        return Finding("ok", "The identity provider publishes its endpoints and keys.")


def _unknown(variable: str) -> Finding:
    typed = variable.lower().removeprefix(ENV_PREFIX.lower())
    near = difflib.get_close_matches(typed, Settings.model_fields, n=1)
    fix = f"Rename it {ENV_PREFIX}{near[0].upper()}, or unset it." if near else "Unset it."
    return Finding("fault", f"{variable} is not a setting, so it has no effect.", fix)


def _postgresql(connection: Connection, schema: database.Schema) -> Iterator[Finding]:
    if schema == "site":
        if tables := ungranted_site_tables(connection):
            yield Finding("fault", f"This role cannot use {', '.join(tables)}.", _MIGRATE)
        return
    if not connection.scalar(text("SELECT has_table_privilege('events', 'INSERT')")):
        yield Finding("fault", "This role cannot append to the log.", _MIGRATE)
    if connection.scalar(text("SELECT has_table_privilege('events', 'UPDATE, DELETE')")):
        fix = (
            "Have servers connect as a role of their own, set up with `clinical-agent migrate --grant ROLE`."
        )
        yield Finding("warning", "This role can alter the log's tables.", fix)
    if connection.scalar(text("SHOW fsync")) != "on":
        fix = "Set fsync = on in postgresql.conf."
        yield Finding("warning", "PostgreSQL does not flush to disk, so a power cut can lose events.", fix)


def _writable(path: Path) -> Iterator[Finding]:
    """What does not exist yet will be made in the nearest folder that does."""
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK) or (existing != path and not existing.is_dir()):
        fix = "Give the service's user write access, or choose another place."
        yield Finding("fault", f"{path} cannot be written.", fix)


def _private(path: Path) -> Iterator[Finding]:
    mode = stat.S_IMODE(path.stat().st_mode)
    if os.name == "posix" and mode & 0o077:
        fix = f"Run: chmod go= {shlex.quote(str(path))}"
        yield Finding("fault", f"Other users have access to {path} (mode {mode:04o}).", fix)
