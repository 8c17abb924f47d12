"""Who must agree before a step runs, given what it would do and what the rules, flags and grants say."""

from dataclasses import dataclass
from typing import Any, Literal

from tools.hosts.names import fold
from tools.policy.rules import Rule
from tools.step import Effect, Plan, Risk


@dataclass(frozen=True)
class Assessment:
    """What a step would do, and what the rules say of it."""

    risk: Risk
    reason: str
    """The effects on one line, or what a read consists of."""
    effects: tuple[Effect, ...] = ()
    """Worst first. A read has none."""
    denial: str = ""
    """The rule that denies the step, in words."""
    question: str = ""
    """Why a rule has the user asked."""
    allowed: bool = False
    """Allow rules cover all of it, on every host."""
    allowed_but_for_reads: bool = False
    """Allow rules cover all of it but some proven reads."""


@dataclass(frozen=True)
class PolicyRuling:
    """Whether a step runs, asks or is denied, and on whose word."""

    action: Literal["allow", "ask", "confirm", "deny"]
    by: Literal["user", "rule", "flag", "default"]
    why: str = ""


def decide(assessment: Assessment, *, allow: str, granted: bool, repeat: bool) -> PolicyRuling:
    """`allow` is the value of --allow. `granted`: the user has allowed reads on all of the step's hosts."""
    if assessment.denial:
        return PolicyRuling("deny", "rule", assessment.denial)
    if assessment.question:
        return _asking(assessment, allow, "rule", assessment.question)
    if repeat and assessment.risk != "read":
        return _asking(assessment, allow, "default", "this repeats a change whose outcome is unknown")
    if assessment.risk == "destructive" and allow != "all":
        return PolicyRuling("confirm", "default", assessment.reason)
    if assessment.allowed:
        return PolicyRuling("allow", "rule", "allow rules cover all of it")
    if granted and assessment.risk == "read":
        return PolicyRuling("allow", "user", "reads are allowed on these hosts")
    if allow in ("changes", "all") or (allow == "reads" and assessment.risk == "read"):
        return PolicyRuling("allow", "flag", f"--allow {allow}")
    if assessment.allowed_but_for_reads and (granted or allow == "reads"):
        return PolicyRuling("allow", "rule", "allow rules cover its changes, and reads are allowed")
    return PolicyRuling("ask", "default")


def literal_rules(plan: Plan[Any], assessment: Assessment, tool: str) -> tuple[Rule, ...] | str:
    """The allow rules that cover these very commands on these hosts and nothing more, or why there are none."""
    if assessment.risk == "destructive":
        return "A destructive step asks whatever the rules say."
    if assessment.denial or assessment.question:
        return f"An allow rule would change nothing: {assessment.denial or assessment.question}."
    if plan.paths:
        return "A rule for a file would cover any later use of that file."
    if not (plan.commands and plan.hosts):
        return "Only commands on hosts can be saved as a rule."
    fields = {"action": "allow", "hosts": fold(plan.hosts), "tool": tool or None, "exact": True}
    sudo = (plan.sudo_user or True) if plan.sudo else False
    lines = dict.fromkeys(filter(None, map(str.strip, plan.commands.values())))
    return tuple(Rule.model_validate(fields | {"command": line, "sudo": sudo}) for line in lines)


def _asking(assessment: Assessment, allow: str, by: Literal["rule", "default"], why: str) -> PolicyRuling:
    """A reason to ask never makes a destructive step easier to approve."""
    return PolicyRuling("confirm" if assessment.risk == "destructive" and allow != "all" else "ask", by, why)
