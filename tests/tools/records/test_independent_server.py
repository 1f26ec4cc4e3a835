"""Against sekmet-fhir, a FHIR server written by others, installed in .venv-fhir."""

import json
import socket
import subprocess
import time
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from joserfc.jwk import RSAKey

from tests.data import unavailable
from tests.tools.records.resources import (
    NOW,
    allergy,
    bundle,
    concept,
    condition,
    medication,
    observation,
    order,
    patient,
    procedure,
)
from tools.records.codes import CodeMap
from tools.records.fhir_server import FhirServer, SmartCredentials
from tools.records.record import SourceUnavailableError

pytestmark = pytest.mark.anyio

SEKMET = Path(__file__).parents[3] / ".venv-fhir" / "bin" / "sekmet"
ACTIVE = concept("active", "http://terminology.hl7.org/CodeSystem/allergyintolerance-clinical")
# More creatinines than fit on a page.
CHART = [
    patient(),
    *(observation(1 + days / 100, days) for days in range(210)),
    medication("m", "metformin"),
    order(None, medicationReference={"reference": "Medication/m"}),
    condition("Gout"),
    allergy("Penicillin", clinicalStatus=ACTIVE),
    procedure("Hemodialysis", 3),
]


@pytest.fixture(scope="module")
def sekmet(tmp_path_factory):
    """The server's URL, and a key that it knows."""
    if not SEKMET.exists():
        unavailable("sekmet-fhir is not installed in .venv-fhir")
    folder = tmp_path_factory.mktemp("sekmet")
    key = RSAKey.generate_key(2048, {"kid": "k1"})
    (folder / "key.pem").write_bytes(key.as_pem(private=True))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/fhir"
    client = {"client_id": "agent", "jwks": {"keys": [key.as_dict(private=False)]}}
    settings = {
        "host": "127.0.0.1",
        "port": port,
        "base_url": url,
        "simulator": {"enabled": False},
        "log_inbound": False,
        "server_auth": {"types": ["bearer", "smart"], "tokens": ["loader"], "smart_clients": [client]},
    }
    (folder / "settings.yaml").write_text(json.dumps(settings))
    command = [SEKMET, "serve", "--config", "settings.yaml", "--host", "127.0.0.1"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            _load(url, process)
            yield url, folder / "key.pem"
        finally:
            process.kill()


def _load(url, process):
    transaction = bundle(*CHART, type="transaction")
    for entry in transaction["entry"]:
        entry["request"] = {"method": "PUT", "url": "{resourceType}/{id}".format(**entry["resource"])}
    with httpx.Client(headers={"Authorization": "Bearer loader"}, timeout=60, trust_env=False) as http:
        for _ in range(600):
            assert process.poll() is None
            with suppress(httpx.ConnectError):
                http.post(url, json=transaction).raise_for_status()
                return
            time.sleep(0.1)
    pytest.fail("sekmet did not start")


async def test_the_live_record_equals_the_imported_one_with_a_token_and_with_smart(sekmet, site):
    url, key = sekmet
    site.add(*CHART)
    imported = await site.record()
    assert len(imported.results) == 210
    for options in ({"token": "loader"}, {"smart": SmartCredentials("agent", key, "k1")}):
        async with aclosing(FhirServer(url, CodeMap(), **options)) as server:
            live = await server.load(await server.find("00123", 30), NOW, 30)
        assert live == replace(imported, patient=replace(imported.patient, source="fhir"))


async def test_a_client_that_the_server_does_not_know_is_told_so(sekmet):
    url, key = sekmet
    async with aclosing(FhirServer(url, CodeMap(), smart=SmartCredentials("stranger", key, "k1"))) as server:
        with pytest.raises(SourceUnavailableError, match="gave no access token"):
            await server.find("00123", 30)
