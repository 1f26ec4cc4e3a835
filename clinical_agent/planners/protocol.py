"""The planner that needs no model: it asks for what the rules need, then proposes their verdicts."""

from clinical_agent.agent.assessment import assess
from clinical_agent.agent.evidence import Evidence
from clinical_agent.agent.needs import next_need
from clinical_agent.agent.steps import Finish, ProposedFinding, Step, Stop
from clinical_agent.agent.wording import wording

_THOUGHTS = {"needs_data": "finish_lacking", "out_of_scope": "finish_out_of_scope"}


class ProtocolPlanner:
    name = "protocol"
    answers_only = False

    async def propose(self, evidence: Evidence) -> Step:
        if step := next_need(evidence):
            return step
        answer = assess(evidence)
        findings = tuple(
            ProposedFinding(
                drug=each.drug, verdict=each.verdict, citations=tuple(cited.id for cited in each.citations)
            )
            for each in answer.findings
        )
        thought = wording(answer.language).say("thought", _THOUGHTS.get(answer.status, "finish"))
        return Step(thought=thought, action=Finish(findings=findings))

    def successor(self, stop: Stop) -> None:
        return None


PROTOCOL = ProtocolPlanner()
