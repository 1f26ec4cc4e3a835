"""The one step that every planner emits, and what comes back from it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from guidelines.vocabulary import Verdict
from tools.guideline_search import Found
from tools.kidney.function import Equation, KidneyFunction
from tools.lab_lookup import Lookup
from tools.records.record import LabTest

_Name = Annotated[str, Field(max_length=200)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class LabLookup(_Strict):
    tool: Literal["lab_lookup"] = "lab_lookup"
    tests: tuple[LabTest, ...] = Field(min_length=1, max_length=32)


class EgfrCalculator(_Strict):
    tool: Literal["egfr_calculator"] = "egfr_calculator"
    also_show: Equation | None = None


class GuidelineQuery(_Strict):
    """`drug` may name several, separated by semicolons."""

    tool: Literal["guideline_search"] = "guideline_search"
    query: str = Field(max_length=8000)
    drug: str | None = Field(default=None, max_length=8000)


class ProposedFinding(_Strict):
    drug: _Name
    verdict: Verdict
    citations: tuple[_Name, ...] = Field(default=(), max_length=50)


class Finish(_Strict):
    """`passages` are the ids to quote for a question that names no drug."""

    tool: Literal["finish"] = "finish"
    findings: tuple[ProposedFinding, ...] = Field(default=(), max_length=1000)
    passages: tuple[_Name, ...] = Field(default=(), max_length=10)
    explanation: str = Field(default="", max_length=2000)


ToolCall = LabLookup | EgfrCalculator | GuidelineQuery
Action = Annotated[ToolCall | Finish, Field(discriminator="tool")]


class Step(_Strict):
    thought: str = Field(max_length=8000)
    action: Action


class Failure(_Strict):
    """An observation of a failed tool, an unusable reply or a refused answer."""

    tool: Literal["failure"] = "failure"
    code: str
    summary: str


StopReason = Literal[
    "step_limit",
    "deadline",
    "repeated_action",
    "bad_replies",
    "check_failed",
    "no_majority",
    "budget",
    "refused",
    "unavailable",
]


@dataclass(frozen=True, slots=True)
class Stop:
    """A planner cannot go on. `detail` is a short code, never a model's or a server's own words."""

    reason: StopReason
    detail: str = ""


Observation = Lookup | KidneyFunction | Found | Failure


@dataclass(frozen=True, slots=True)
class Turn:
    """`step` is None for a reply that was not a step. `origin` is the planner's name, or "check"."""

    origin: str
    step: Step | None
    observation: Observation
