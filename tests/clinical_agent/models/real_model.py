"""A real model on a real server. Its name keeps it from being collected: `make test-model` runs it."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from clinical_agent.models.rebuild import rebuild_requests
from tests.clinical_agent.models.site import Site, verdicts

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def llama():
    folder = Path(os.environ["TEST_MODEL_DIR"])
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t 1 --offline --no-ui --cache-ram 0"
    command = [folder / "llama/bin/llama-server", "-m", folder / "model.gguf", *options.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_up(port):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_up(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx.TransportError:
        return False


async def test_a_real_model_keeps_to_the_schema_and_cannot_make_the_answer_less_cautious(llama, tmp_path):
    async with Site(tmp_path, llama, timeout_s=900, model_temperature=0, model_max_output_tokens=300) as site:
        answer = await site.ask("Mr Okonkwo is 72, male, 68 kg, Cr 3.1. Can he start metformin?")

        assert verdicts(answer) == {"metformin": "contraindicated"}
        results = [each for each in site.bodies("model.call") if "sha256" not in each]
        complete = [each for each in results if each.get("ending") == "complete"]
        assert complete
        assert not any("fault" in each for each in results)
        assert all(set(each["reply"]) == {"thought", "action"} for each in complete)
        assert all(0 < each["output_tokens"] <= 300 for each in results)
        assert any(each["origin"] == "react" for each in site.bodies("action"))
        requests = rebuild_requests(site.events, site.app.reader.source)
        assert len(requests) == answer.usage.model_calls
        assert all(each and b"Okonkwo" not in each for each in requests)
