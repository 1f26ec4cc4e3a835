"""Rebuilds, byte for byte, the requests that a logged run sent to its model."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from audit.events import Event
from clinical_agent.models.calls import MODEL_CALL
from clinical_agent.models.transcript import line, turn_lines

Body = Mapping[str, Any]


def rebuild_requests(events: Sequence[Event], source: Callable[[str], Body | None]) -> list[bytes | None]:
    """In the order sent. None stands for a request that no longer matches its hash, as after an erasure."""

    def bodies(kind: str) -> list[Body]:
        return [event.body or {} for event in events if event.kind == kind]

    thoughts = {each.get("step"): each.get("text") for each in bodies("thought")}
    actions = {each.get("step"): each.get("action") for each in bodies("action")}
    turns = [
        turn_lines(thoughts.get(each.get("step")), actions.get(each.get("step")), each.get("observation"))
        for each in bodies("observation")
    ]

    def rebuilt(call: Body) -> bytes | None:
        lines = [line({"question": question.get("text")}) for question in bodies("question")]
        for part in call["outline"]:
            lines += (
                turns[part - 1]
                if isinstance(part, int)
                else [line(source(part) if isinstance(part, str) else part)]
            )
        frame = source(call["prompt"]) or {}
        request = (frame.get("before", "") + line("\n".join(lines)) + frame.get("after", "")).encode()
        return request if hashlib.sha256(request).hexdigest() == call["sha256"] else None

    return [rebuilt(call) for call in bodies(MODEL_CALL) if "sha256" in call]
