"""`serve`."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from clinical_agent import logs
from clinical_agent.cli.context import open_app

_BACKLOG = 4096
_KEEP_ALIVE_S = 75
_GRACE_S = 10
_LOOPBACK = {"127.0.0.1": socket.AF_INET, "localhost": socket.AF_INET, "::1": socket.AF_INET6}


def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1)] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Serve the invented patients, with a sign-in link for each role.")
    ] = False,
) -> None:
    """Serve the pages and the API. SIGTERM lets running queries finish."""
    import uvicorn

    if demo:
        _serve_demo(host, port, workers)
        return
    logs.configure()
    with open_app() as app:
        # Done once here, so that a wrong setting is one clear message and workers do not race to set up.
        _ = app.service, app.identity_provider
    typer.echo(f"Serving on http://{host}:{port}", err=True)
    with _shared_metrics(workers):
        uvicorn.run(
            "clinical_agent.api.server:create_worker",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=int(app.settings.timeout_s) + _GRACE_S,
        )


def _serve_demo(host: str, port: int, workers: int) -> None:
    if host not in _LOOPBACK:
        raise typer.BadParameter("the demo listens on loopback only.", param_hint="--host")
    if workers != 1:
        raise typer.BadParameter("the demo runs in one process.", param_hint="--workers")
    import uvicorn

    from clinical_agent.demo.server import demo_service

    # Bound first, so that the links name the real port and work as soon as they are printed.
    with socket.create_server((host, port), family=_LOOPBACK[host]) as listener:
        api, links = demo_service()
        address = f"http://{'[::1]' if host == '::1' else host}:{listener.getsockname()[1]}"
        typer.echo(f"Serving the demo on {address}. These links sign you in until it stops:", err=True)
        for role, path in links.items():
            typer.echo(f"{role:<11}{address}{path}")
        config = uvicorn.Config(api, log_config=None, access_log=False, server_header=False)
        uvicorn.Server(config).run([listener])


@contextmanager
def _shared_metrics(workers: int) -> Iterator[None]:
    """Workers add up their metrics through a folder, which is new each time so that counts start at zero."""
    from clinical_agent.settings import SHARED_METRICS

    if workers == 1:
        os.environ.pop(SHARED_METRICS, None)
        yield
        return
    with TemporaryDirectory(prefix="clinical-agent-metrics-") as folder:
        os.environ[SHARED_METRICS] = folder
        yield
