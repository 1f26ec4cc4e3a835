"""How the time for one request over HTTP grows with the patients, their results and the log."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from benchmarks.hospital import Hospital
from benchmarks.load import drive, request
from tests.postgres import Cluster

EVENTS_A_RUN = 15
FILTERS = (
    "drug=metformin",
    "verdict=avoid&user=bench",
    "status=needs_data&drug=apixaban",
    "review=open&since=2020-01-01",
)


def milliseconds(url: str, requests: list[bytes]) -> float:
    return median(drive(url, requests, 1)[1].seconds) * 1000


def measure(folder: Path, patients: int, results: int, past_runs: int, cluster: Cluster | None) -> str:
    urls = {"audit_url": cluster.new_database(), "site_url": cluster.new_database()} if cluster else {}
    hospital = Hospital(folder, patients, results, **urls)
    reviewer, officer = hospital.site.key("r", "reviewer"), hospital.site.key("c", "compliance")
    with hospital.site.serve("--workers", 2) as server:
        drive(server.url, hospital.questions(past_runs), 100)
    with hospital.site.serve() as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        drive(server.url, hospital.questions(500), 10)
        run = milliseconds(server.url, hospital.questions(500))
        listed = client.get("/v1/runs?verdict=contraindicated&limit=200", headers=reviewer).json()["runs"]
        trace = milliseconds(server.url, [request(reviewer, f"/v1/runs/{each['run_id']}") for each in listed])
        page = max(milliseconds(server.url, [request(reviewer, f"/v1/runs?{each}")] * 20) for each in FILTERS)
        events = client.get("/v1/audit/checkpoint", headers=officer).json()["size"]
    return f"| {patients:,} | {results} | {events:,} | {run:.1f} ms | {trace:.1f} ms | {page:.1f} ms |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000, help="in the smaller log")
    parser.add_argument("--engine", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    runs = options.events // EVENTS_A_RUN
    print("| Patients | Creatinines each | Events | One run | One trace | Slowest filtered page |")
    print("| --- " * 6 + "|")
    for times in (1, 10):
        with (
            TemporaryDirectory() as folder,
            Cluster(durable=True) if options.engine == "postgresql" else nullcontext() as cluster,
        ):
            print(measure(Path(folder), 500 * times, 8 * times, runs * times, cluster), flush=True)


if __name__ == "__main__":
    main()
