"""Masks a step that a planner wrote, before it is logged or acted on."""

from collections.abc import Callable, Collection

from clinical_agent.agent.evidence import Evidence
from clinical_agent.agent.steps import Finish, GuidelineQuery, Step

_NOT_RETRIEVED = "not-retrieved"


def sparing(evidence: Evidence, mask: Callable[[str], str], words: Collection[str]) -> Callable[[str], str]:
    """`mask`, except for a text that is one of `words` or an id that this run retrieved."""
    retrieved = _retrieved(evidence)
    return lambda text: text if text in words or text in retrieved else mask(text)


def _retrieved(evidence: Evidence) -> set[str]:
    return {*(cited.id for cited in evidence.rules.values() if cited), *evidence.passages}


def masked(step: Step, evidence: Evidence, mask: Callable[[str], str]) -> Step:
    """An id that this run retrieved is no identifier, though it looks like one. Any other is dropped."""
    action = step.action
    if isinstance(action, GuidelineQuery):
        action = action.model_copy(
            update={"query": mask(action.query), "drug": action.drug and mask(action.drug)}
        )
    elif isinstance(action, Finish):
        retrieved = _retrieved(evidence)

        def ids(given: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(each if each in retrieved else _NOT_RETRIEVED for each in given)

        asked = {drug.drug for drug in evidence.asked}
        findings = tuple(
            each.model_copy(
                update={
                    "drug": each.drug if each.drug in asked else mask(each.drug),
                    "citations": ids(each.citations),
                }
            )
            for each in action.findings
        )
        update = {
            "findings": findings,
            "passages": ids(action.passages),
            "explanation": mask(action.explanation),
        }
        action = action.model_copy(update=update)
    return step.model_copy(update={"thought": mask(step.thought), "action": action})
