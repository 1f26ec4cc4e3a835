"""What the planners that use a model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import structlog

from audit.errors import AuditError
from clinical_agent.agent.evidence import Evidence
from clinical_agent.agent.planner import Planner
from clinical_agent.agent.steps import Failure, Step, Stop, StopReason
from clinical_agent.models.calls import Calls
from clinical_agent.models.prompt import Prompt, Shape
from clinical_agent.privacy.masker import MaskingError

Switch = tuple[StopReason, Callable[[], Planner]]


class ModelPlanner(ABC):
    """`switch` is the one reason for which another strategy is tried, and how to make it."""

    name: str
    answers_only = False

    def __init__(self, calls: Calls, switch: Switch | None = None) -> None:
        self._calls, self._switch = calls, switch

    async def propose(self, evidence: Evidence) -> Step | Failure | Stop:
        try:
            return await self._propose(evidence)
        except (MaskingError, AuditError):
            raise
        except Exception as error:
            structlog.get_logger().exception("planner_failed", planner=self.name)
            return Stop("unavailable", type(error).__name__)

    def successor(self, stop: Stop) -> Planner | None:
        return self._switch[1]() if self._switch and stop.reason == self._switch[0] else None

    @abstractmethod
    async def _propose(self, evidence: Evidence) -> Step | Failure | Stop: ...

    async def _ask(
        self, prompt: Prompt[Shape], evidence: Evidence, *notes: Mapping[str, object]
    ) -> Shape | Failure | Stop:
        return await self._calls.ask(prompt, evidence, self._calls.transcript.message(evidence, *notes))
