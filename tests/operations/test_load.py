"""One caller's trouble is no other's. Each test goes by the order of completion, never by the clock."""

import json
import secrets
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from audit.events import Entry
from tests.operations.ward import (
    HELD,
    QUESTION,
    STATED,
    Ward,
    answer,
    ask,
    assert_turned_away,
    eventually,
    figure,
    in_background,
)


def test_past_capacity_callers_are_shed_at_once_and_served_again_after(ward, model, clinician):
    shed = figure(ward.server, "shed_total", reason="capacity")
    with model.holding():
        held = [in_background(ask, clinician, HELD) for _ in range(4)]
        eventually(lambda: len(ward.unfinished()) == 4)
        assert_turned_away(ask(clinician))
        assert_turned_away(
            clinician.post("/v1/queries", json=STATED, headers={"Accept": "text/event-stream"})
        )
        assert clinician.get("/v1/runs").status_code == 200
        assert figure(ward.server, "runs_in_flight") == 4
        assert not any(each.done() for each in held)
    for each in held:
        answer(each.result())
    answer(ask(clinician))
    assert figure(ward.server, "shed_total", reason="capacity") == shed + 2
    assert figure(ward.server, "runs_in_flight") == 0


def test_a_key_over_its_rate_is_shed_alone_and_recovers(ward, clinician):
    allowed = 0
    while (response := clinician.get("/v1/runs")).status_code == 200:
        allowed += 1
        assert allowed < 200
    assert allowed >= 30
    assert_turned_away(response, 429)
    assert "30 requests a minute" in response.json()["detail"]
    assert figure(ward.server, "shed_total", reason="rate_limit") >= 1
    with ward.client(ward.server) as other:
        answer(ask(other))
    eventually(lambda: clinician.get("/v1/runs").status_code == 200)


def test_a_slow_model_call_holds_up_no_other(ward, model, clinician):
    with model.holding():
        held = in_background(ask, clinician, HELD)
        eventually(ward.unfinished)
        assert answer(ask(clinician, STATED | {"strategy": "react"}))["usage"]["model_calls"] > 0
        assert not held.done()
    answer(held.result())


def test_a_slow_fhir_server_holds_up_no_other(fhir, clinician):
    fhir.is_open.clear()
    try:
        held = in_background(ask, clinician, QUESTION | {"patient_id": "demo-01"})
        assert fhir.is_reached.wait(60)
        answer(ask(clinician))
        assert not held.done()
    finally:
        fhir.is_open.set()
    answer(held.result())


def test_locked_imported_records_hold_up_no_caller_who_needs_none(tmp_path, cluster):
    # More callers than any pool of threads or connections has room for.
    callers = 40
    with (
        Ward(tmp_path / "home", cluster) as ward,
        ward.fork_server() as server,
        ward.client(server) as caller,
        ward.client(server) as newcomer,
        ThreadPoolExecutor(callers) as pool,
    ):
        with ward.app.site_engine.connect() as connection:
            connection.exec_driver_sql("LOCK TABLE record_subjects")
            held = [pool.submit(ask, caller) for _ in range(callers)]
            eventually(lambda: figure(server, "runs_in_flight") == callers)
            answer(ask(newcomer, STATED))
            assert sum(each.done() for each in held) < callers / 2
        assert {each.result().status_code for each in held} <= {200, 503}
        answer(ask(caller))


def test_a_large_export_holds_up_no_other(ward, clinician):
    # More than the sockets' buffers hold, so the export cannot end until it is read.
    ward.app.log.append_sync(
        *(Entry("note", {"text": secrets.token_hex(8) * 500}) for _ in range(3000)), actor="kim"
    )
    order = {"format": "csv", "purpose": "Annual audit", "recipient": "Inspectorate"}
    exports = figure(ward.server, "requests_total", route="/v1/exports")
    with (
        ward.client(ward.server, "compliance") as officer,
        officer.stream("POST", "/v1/exports", json=order) as export,
    ):
        answer(ask(clinician))
        assert figure(ward.server, "requests_total", route="/v1/exports") == exports
        assert len(export.read()) > 3000 * 8000


@pytest.mark.parametrize(
    ("accept", "outcome"), [("application/json", "answered"), ("text/event-stream", "cancelled")]
)
def test_a_caller_who_hangs_up_leaves_a_recorded_outcome(ward, model, clinician, accept, outcome):
    body, url = json.dumps(HELD), httpx.URL(ward.server.url)
    request = (
        f"POST /v1/queries HTTP/1.1\r\nHost: {url.host}\r\n"
        f"Authorization: {clinician.headers['authorization']}\r\n"
        f"Accept: {accept}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )
    with model.holding():
        with socket.create_connection((url.host, url.port)) as connection:
            connection.sendall(request.encode())
            (run,) = eventually(ward.unfinished)
        if outcome == "cancelled":
            eventually(lambda: not ward.unfinished())
    eventually(lambda: not ward.unfinished())
    assert ward.status(run.id) == outcome
    eventually(lambda: figure(ward.server, "runs_in_flight") == 0)
    assert figure(ward.server, "runs_total", status=outcome) >= 1
