"""Looks for answers lost when a loaded server is killed: `python -m benchmarks.durability [--kills N]`.

It exits with status 1 if an answer is lost, the log fails to verify or a cut-off run is not shown as such.
"""

import argparse
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import httpx

from tests.model_server import ModelServer
from tests.operations.ward import QUESTION, Ward, answer, ask, eventually
from tests.postgres import Cluster

# The model's runs last longer, so a kill always finds some under way.
STRATEGIES = ["protocol"] * 12 + ["react"] * 4


@dataclass(frozen=True)
class Tally:
    kills: int
    answers: int
    lost: int
    cut_off: int
    shown_interrupted: int


def kill_under_load(home: Path, cluster: Cluster | None, kills: int) -> Tally:
    rng = random.Random(0)
    answers = []
    with (
        ModelServer(delay=0.05, keeps_requests=False) as model,
        Ward(home, cluster, rate_limit=0, model_url=model.url, model="stub") as ward,
    ):
        for _ in range(kills):
            answers += _until_killed(ward, rng.randint(5, 40), rng.uniform(0, 0.05))
        cut_off = [ward.status(run.id) for run in ward.unfinished()]
        return Tally(kills, len(answers), len(ward.lost(answers)), len(cut_off), cut_off.count("interrupted"))


def _until_killed(ward: Ward, enough: int, then_s: float) -> list[dict[str, Any]]:
    answers: list[dict[str, Any]] = []

    def keep_asking(strategy: str) -> None:
        with suppress(httpx.TransportError):
            while True:
                answers.append(answer(ask(caller, QUESTION | {"strategy": strategy})))

    with (
        ward.fork_server() as server,
        ward.client(server) as caller,
        ThreadPoolExecutor(len(STRATEGIES)) as pool,
    ):
        callers = [pool.submit(keep_asking, strategy) for strategy in STRATEGIES]
        try:
            eventually(lambda: len(answers) >= enough or any(each.done() for each in callers))
            time.sleep(then_s)
        finally:
            server.kill()
        for each in callers:
            each.result()
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument(
        "--engines", nargs="+", choices=["sqlite", "postgresql"], default=["sqlite", "postgresql"]
    )
    arguments = parser.parse_args()
    print("| Engine | Kills | Answers given | Lost | Runs cut off | Shown as interrupted |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    is_sound = True
    for engine in arguments.engines:
        with (
            tempfile.TemporaryDirectory() as folder,
            Cluster(durable=True) if engine == "postgresql" else nullcontext() as cluster,
        ):
            tally = kill_under_load(Path(folder) / "home", cluster, arguments.kills)
        print(f"| {engine} | {' | '.join(f'{each:,}' for each in astuple(tally))} |", flush=True)
        is_sound &= not tally.lost and tally.cut_off == tally.shown_interrupted
    sys.exit(0 if is_sound else 1)


if __name__ == "__main__":
    main()
