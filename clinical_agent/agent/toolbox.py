"""The three tools, bound to one run's patient. Whatever leaves here is masked."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from clinical_agent.agent.steps import (
    EgfrCalculator,
    Failure,
    GuidelineQuery,
    LabLookup,
    Observation,
    ToolCall,
)
from clinical_agent.privacy.masker import MaskingError, MaskingSession
from clinical_agent.privacy.results import mask_kidney, mask_lookup
from tools.chart import Chart
from tools.egfr_calculator import calculate
from tools.guideline_search import Search
from tools.lab_lookup import look_up
from tools.records.record import SourceUnavailableError
from tools.values import Policy

# A source is told to give up this much sooner, so that it can return the parts that it did get.
_SOURCE_SHARE = 0.8


@dataclass
class Toolbox:
    load_chart: Callable[[float], Awaitable[Chart]]
    search: Search
    policy: Policy
    masking: MaskingSession
    chart: Chart | None = None

    async def call(self, action: ToolCall, deadline: float) -> Observation:
        try:
            async with asyncio.timeout_at(deadline):
                return await self._call(action, deadline)
        except TimeoutError:
            return Failure(code="timeout", summary="The tool did not answer in time.")
        except SourceUnavailableError:
            return Failure(code="source_unavailable", summary="The record source could not be reached.")
        except MaskingError:
            raise
        except Exception:
            structlog.get_logger().exception("tool_failed", tool=action.tool)
            return Failure(code="tool_error", summary="The tool failed.")

    async def _call(self, action: ToolCall, deadline: float) -> Observation:
        match action:
            case LabLookup():
                if self.chart is None:
                    remaining = deadline - asyncio.get_running_loop().time()
                    self.chart = await self.load_chart(remaining * _SOURCE_SHARE)
                return mask_lookup(look_up(self.chart, action.tests, self.policy), self.masking)
            case EgfrCalculator():
                if self.chart is None:
                    return Failure(code="lookup_first", summary="Call lab_lookup before egfr_calculator.")
                return mask_kidney(calculate(self.chart, self.policy, action.also_show))
            case GuidelineQuery():
                return await self.search(action.query, action.drug)
