"""How an answer says that its planner did not get there."""

from clinical_agent.agent.answer import Answer, AnswerWarning, Finding
from clinical_agent.agent.evidence import Evidence
from clinical_agent.agent.steps import Stop
from clinical_agent.agent.wording import wording
from tools.values import WarningCode


def after_handover(answer: Answer, stop: Stop) -> Answer:
    """The protocol's answer in a model's place. What only the model might have read goes to a person."""
    words = wording(answer.language)
    is_outage = stop.reason in ("unavailable", "refused", "budget", "deadline")
    code: WarningCode = "model_unavailable" if is_outage else "model_overruled"
    warning = AnswerWarning(code=code, text=words.say("warning", code, reason=words.term(stop.reason)))
    is_unanswered = answer.status == "out_of_scope" and stop.reason != "check_failed"
    status = "escalated" if is_unanswered else answer.status
    return answer.model_copy(update={"status": status, "warnings": (*answer.warnings, warning)})


def unfinished(evidence: Evidence, stop: Stop) -> Answer:
    words = wording(evidence.reading.language)
    text = words.say("advice", "unfinished", reason=words.term(stop.reason))
    return Answer(
        status="escalated",
        findings=tuple(
            Finding(drug=asked.drug, intent=asked.intent or "start", verdict="unknown", advice=text)
            for asked in evidence.asked
        ),
        warnings=(AnswerWarning(code="incomplete_data", text=text),),
        language=words.language,
        topic=evidence.reading.topic,
    )
