"""`audit verify`, `export`, `report` and the commands that look after the log."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from clinical_agent.cli.context import open_app, operator, show
from clinical_agent.errors import BadRequestError, ForbiddenError, RefusedError
from clinical_agent.labels import RunStatus
from clinical_agent.moment import read_period

if TYPE_CHECKING:
    from audit.report import Access
    from audit.storage import Storage
    from clinical_agent.agent.answer import Answer
    from clinical_agent.app import App

commands = typer.Typer()

Since = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601, in UTC unless it says otherwise.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="A date includes that day.")]
_PATIENT = typer.Option(metavar="ID", help="Patient id or medical record number.")
_LONGEST_ANSWER = 5_000_000
_ACTS = {
    "run.started": "asked",
    "trace.read": "read",
    "runs.listed": "listed",
    "reveal": "revealed",
    "export": "exported",
}


@commands.command()
def verify(
    file: Annotated[
        Path | None,
        typer.Argument(help="A bundle, or an answer saved with --json. Without one, the whole log."),
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="What `audit public-key` printed.")] = None,
    checkpoint: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A checkpoint kept elsewhere. Repeatable.")
    ] = None,
) -> None:
    """Verify the log, a bundle or a saved answer. Exit status 1 names the first thing that is wrong."""
    from audit.errors import VerificationError

    if file and checkpoint:
        raise BadRequestError("--checkpoint is for verifying the whole log.")
    if key and not file:
        raise BadRequestError("--key is for verifying a bundle or a saved answer.")
    try:
        if file is None:
            _verify_log(checkpoint or [])
        elif _is_bundle(file):
            _verify_bundle(file, key)
        else:
            _verify_answer(file, key)
    except VerificationError as error:
        show(f"FAILED. {error}")
        raise typer.Exit(1) from None


@commands.command("checkpoint")
def save_checkpoint() -> None:
    """Sign the log as it is now, save that, and print it. Give copies to people outside."""
    from audit import maintenance

    with open_app() as app:
        # As bytes: a checkpoint is signed, so no terminal's encoding or line ending may change it.
        typer.echo(maintenance.save_checkpoint(app.log.storage).note.encode(), nl=False)


@commands.command()
def public_key() -> None:
    """Print the keys that verify checkpoints, receipts and bundles, oldest first."""
    with open_app() as app:
        show("\n".join(map(str, app.log.storage.keys().public)))


@commands.command()
def export(
    format: Annotated[Literal["bundle", "csv", "fhir"], typer.Option()],
    purpose: Annotated[str, typer.Option(metavar="TEXT")],
    recipient: Annotated[str, typer.Option(metavar="TEXT")],
    output: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False)],
    since: Since = None,
    until: Until = None,
    patient: Annotated[str | None, _PATIENT] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="As the log names them.")] = None,
    outcome: Annotated[RunStatus | None, typer.Option()] = None,
) -> None:
    """Write part of the log to a file. The export is itself logged."""
    import asyncio

    from audit.exports.export import Export, ExportFormat
    from audit.exports.selection import ExportFilter
    from audit.files import write_whole

    # An unset shell variable must not widen an export to everyone.
    if any(value is not None and not value.strip() for value in (since, until, patient, user)):
        raise BadRequestError("A filter is empty. Leave it out to export without it.")
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise RefusedError(f"{output} must be an ordinary file in a folder that exists.")
    filter = ExportFilter(*read_period(since, until), user=user, outcome=outcome)

    async def run() -> Export:
        async with open_app() as app:
            with _progress("Exporting") as progress:
                started = await app.disclosures.export(
                    operator("compliance"),
                    ExportFormat(format),
                    purpose,
                    recipient,
                    filter,
                    patient,
                    progress,
                )
                write_whole(output, started.chunks)
            return started

    typer.echo(f"Wrote {output}. The export is event {asyncio.run(run()).seq}.", err=True)


@commands.command()
def report(
    patient: Annotated[str, _PATIENT],
    since: Since = None,
    until: Until = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """For one patient: who asked, who read and who received what, when, and from where."""
    import asyncio

    async def run() -> list["Access"]:
        async with open_app() as app:
            return await app.disclosures.report(operator("compliance"), patient, *read_period(since, until))

    accesses = asyncio.run(run())
    if as_json:
        show(json.dumps([asdict(each) | {"time": each.time.isoformat()} for each in accesses], indent=2))
    else:
        show("\n".join(map(_describe, accesses)) or "The log holds no access to this patient in that period.")


@commands.command()
def erase(
    events: Annotated[list[int] | None, typer.Argument(metavar="[SEQ]...")] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Logged; do not repeat the identifier.")
    ] = None,
    find: Annotated[
        bool,
        typer.Option("--find", help="Erase nothing: list the events that hold the text on standard input."),
    ] = False,
) -> None:
    """Erase the bodies of events that hold a missed identifier. Proofs still hold. It cannot be undone."""
    from audit import erasure

    if find == bool(events) or (events and not reason):
        raise BadRequestError("Give either --find, or the events' numbers and --reason.")
    with open_app() as app:
        if not app.settings.allow_erasure:
            raise ForbiddenError("Erasure is off. Set CLINICAL_AGENT_ALLOW_ERASURE=true for this command.")
        if not (events and reason):
            # Not an argument, which the shell's history and the list of processes would keep.
            text = typer.prompt("Text to find", err=True) if sys.stdin.isatty() else sys.stdin.readline()
            found = erasure.find_bodies(app.audit_engine, text)
            typer.echo("".join(f"{seq}\n" for seq in found), nl=False)
            typer.echo(f"Events that hold it: {len(found):,}.", err=True)
            return
        masked = app.masker.session(None).mask(reason)
        erased = erasure.erase(app.log.storage, events, actor=_actor(), reason=masked)
    show(f"Bodies erased: {len(erased.seqs):,}. Backups and earlier exports still hold them.")
    if not erased.reclaimed:
        show("The database was busy, so its own files may hold a copy until it reuses that space.")


@commands.command()
def grant(role: Annotated[str, typer.Argument(help="The PostgreSQL role that servers connect as.")]) -> None:
    """Let a role read the log and append to it, and nothing more. Run it as the tables' owner."""
    from audit.maintenance import grant_service_role

    with open_app() as app:
        grant_service_role(app.log.storage, role, actor=_actor())
    show(f"{role} may now read the audit log and append to it.")


@commands.command()
def new_origin(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What was restored, and why.")],
) -> None:
    """After a restore from backup, go on under a new origin that cites the old one."""
    from audit.maintenance import start_new_origin

    with open_app() as app, _progress("Verifying") as progress:
        masked = app.masker.session(None).mask(reason)
        started = start_new_origin(app.log.storage, actor=_actor(), reason=masked, progress=progress)
    show(f"The log goes on as {started.origin} from event {started.size - 1}. Restart every server.")


@commands.command()
def rotate_key() -> None:
    """Sign with a new key from now on, and print it. What the old keys signed still verifies."""
    from audit.maintenance import rotate_signing_key

    with open_app() as app:
        show(str(rotate_signing_key(app.log.storage, actor=_actor())))
    typer.echo("Back up the key folder now, and give the new key to whoever verifies.", err=True)


def _verify_log(checkpoint_files: list[Path]) -> None:
    from audit.checkpoints import read_checkpoint
    from audit.verification import verify_log

    with open_app() as app, _progress("Verifying") as progress:
        storage = _unopened(app)
        outside = [read_checkpoint(path, storage.keys().public) for path in checkpoint_files]
        log = verify_log(storage, outside=outside, progress=progress)
    if not log.size:
        show("The audit log is empty: nothing has been logged here yet.")
        return
    show(f"Audit log verified: {log.size:,} events, none changed. Origin {log.origin}.")
    if log.newest_checkpoint:
        show(f"Checkpoints matched: {log.checkpoints:,}. The newest covers {log.newest_checkpoint:,} events.")
    else:
        show("No checkpoint was found, so a cut or restored log would not show.")
    if log.erased:
        show(f"Bodies erased, each by a logged erasure: {log.erased:,}.")
    if log.former_origins:
        show(
            f"The log was restored from backup, which closed {', '.join(log.former_origins)}. "
            f"Checkpoints whose last events were lost: {log.lost_checkpoints:,}."
        )


def _is_bundle(file: Path) -> bool:
    with file.open("rb") as opened:
        return b"audit-bundle/" in opened.read(64)


def _verify_bundle(file: Path, key: Path | None) -> None:
    from audit.exports.bundle_check import verify_bundle
    from audit.keys import read_public_keys

    if key is None:
        raise BadRequestError(
            "A bundle needs --key FILE: the output of `audit public-key`, obtained apart from it."
        )
    keys, size = read_public_keys(key), file.stat().st_size
    with file.open("rb") as opened, _progress("Verifying") as progress:
        bundle = verify_bundle(opened, keys, lambda done: progress(done, size))
    made, body = bundle.export, bundle.export.body or {}
    filters = {name: values[0] for name, values in made.labels.items() if name != "format"}
    if made.patient:
        filters["patient"] = made.patient
    show(
        f"Bundle verified: {bundle.events:,} events of {bundle.checkpoint.origin}, {bundle.erased:,} erased."
    )
    show(f"Exported by {made.actor} at {made.time:%Y-%m-%d %H:%M:%S} UTC, as event {made.seq}.")
    show(f"Recipient: {body.get('recipient', 'erased')}\nPurpose: {body.get('purpose', 'erased')}")
    show(f"Filters: {', '.join(f'{name} {value}' for name, value in filters.items()) or 'none'}")


def _verify_answer(file: Path, key: Path | None) -> None:
    from audit.errors import VerificationError
    from audit.events import Receipt
    from audit.keys import read_public_keys
    from audit.proofs import check_receipt, open_receipt
    from clinical_agent.review.past_run import PastRun

    saved = _read_answer(file)
    if saved.receipt is None:
        raise RefusedError(f"The answer in {file} has no receipt.")
    receipt = Receipt(**saved.receipt.model_dump())
    if key:
        open_receipt(receipt, read_public_keys(key), saved.run_id)
    with open_app() as app:
        proof = check_receipt(_unopened(app), receipt, saved.run_id)
        if proof.problem:
            raise VerificationError(proof.problem)
        logged = PastRun.load(app.reader, saved.run_id).answer
    if logged and _decision(logged) != _decision(saved):
        raise VerificationError(
            "The run is in the log unchanged, but this file's findings are not the logged ones."
        )
    show(
        f"Receipt verified: run {saved.run_id} is in the log unchanged "
        f"({proof.events} events, {proof.erased} erased)."
    )
    if logged:
        show("The file's findings and kidney values are the logged ones. Wording and dates are not compared.")


def _read_answer(file: Path) -> "Answer":
    from pydantic import ValidationError

    from clinical_agent.agent.answer import Answer

    try:
        with file.open("rb") as opened:
            return Answer.model_validate(json.loads(opened.read(_LONGEST_ANSWER)))
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno} is not JSON ({error.msg})"
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}"
    except (ValueError, RecursionError):
        cause = "it is not readable JSON"
    raise RefusedError(f"{file} is neither a bundle nor an answer as `ask --json` printed it; {cause}.")


def _decision(answer: "Answer") -> object:
    """The part of an answer that masking leaves alone, and so is the same in the log and in a saved copy."""
    kidney = answer.kidney and answer.kidney.model_dump(exclude={"measured_at"})
    warnings = [(warning.code, warning.drug) for warning in answer.warnings]
    return answer.status, answer.findings, answer.alternatives, answer.missing, kidney, warnings


def _describe(access: "Access") -> str:
    line = f"{access.time:%Y-%m-%d %H:%M:%S}Z  {_ACTS.get(access.kind, access.kind):<9} {access.actor}"
    details = [
        access.address and f"from {access.address}",
        access.run and f"run {access.run}",
        access.format and f"{access.events} events as {access.format} to {access.recipient or '(erased)'}",
        access.reason and f"for: {access.reason}",
    ]
    # One line for each access, whatever its texts hold.
    return " ".join(", ".join([line, *filter(None, details)]).splitlines())


def _unopened(app: "App") -> "Storage":
    """Verifying must not start a log, or make keys, where someone has removed them."""
    from audit.storage import Storage

    return Storage(app.audit_engine, app.settings.key_folder, app.settings.checkpoint_folder)


def _actor() -> str:
    return operator("compliance").actor


@contextmanager
def _progress(what: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(what, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
