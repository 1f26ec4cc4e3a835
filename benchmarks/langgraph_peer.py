"""The peer: LangChain's agent on LangGraph, with an instant model, four trivial tool calls and an answer.

Prints its figures as JSON. It imports nothing of the product, so it can run in an environment of its own.
"""

import argparse
import asyncio
import json
import time
import uuid
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

CALLS = ("lab_lookup", "egfr_calculator", "guideline_search", "guideline_search")


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        done = sum(isinstance(message, ToolMessage) for message in messages)
        calls = [
            {"name": name, "args": {"query": "metformin"}, "id": str(done)} for name in CALLS[done : done + 1]
        ]
        message = AIMessage("I need more." if calls else "Do not start metformin.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return self._generate(messages)


async def trivial(query: str) -> str:
    """Looks something up."""
    return f"A result for {query}."


async def measure(runs: int, callers: int, database: Path | None) -> dict[str, float]:
    async with AsyncExitStack() as stack:
        saver = database and await stack.enter_async_context(AsyncSqliteSaver.from_conn_string(str(database)))
        agent = create_agent(
            ScriptedModel(), [tool(name)(trivial) for name in set(CALLS)], checkpointer=saver
        )

        async def run() -> float:
            began = time.perf_counter()
            question = {"messages": [("user", "Can this patient take metformin?")]}
            config = {"configurable": {"thread_id": uuid.uuid4().hex}}
            result = await agent.ainvoke(question, config, durability="sync" if saver else None)
            assert len(result["messages"]) == 2 + 2 * len(CALLS)
            return time.perf_counter() - began

        async def caller(waiting: Iterator[int]) -> None:
            for _ in waiting:
                await run()

        alone = [await run() for _ in range(30)]
        began, waiting = time.perf_counter(), iter(range(runs))
        await asyncio.gather(*(caller(waiting) for _ in range(callers)))
        rate = runs / (time.perf_counter() - began)
    stored = database.stat().st_size / (runs + len(alone)) if database else 0
    return {"rate": rate, "alone": median(alone), "bytes": stored}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--callers", type=int, default=100)
    parser.add_argument("--durable", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "checkpoints.db" if options.durable else None
        print(json.dumps(asyncio.run(measure(options.runs, options.callers, path))))
