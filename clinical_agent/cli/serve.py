"""`serve`."""

from typing import Annotated

import typer

from clinical_agent import logs
from clinical_agent.cli.context import open_app

_BACKLOG = 4096
_KEEP_ALIVE_S = 75
_GRACE_S = 10


def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Serve the API. SIGTERM lets running queries finish."""
    import uvicorn

    logs.configure()
    with open_app() as app:
        # Done once here, so that a wrong setting is one clear message and workers do not race to set up.
        _ = app.service
    typer.echo(f"Serving on http://{host}:{port}", err=True)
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
