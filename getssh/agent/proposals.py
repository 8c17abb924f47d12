"""A tool's plan as the card and the journal hold it, and back again."""

from dataclasses import replace
from typing import Any

from sessions.records import Proposal
from tools.base import CHANGE_TIMEOUT, READ_TIMEOUT, Plan, Tool
from tools.inventory import Inventory
from tools.masking import Masker
from tools.policy.judge import Verdict


def propose(call: str, tool: str, plan: Plan[Any], verdict: Verdict, inventory: Inventory) -> Proposal:
    arguments = plan.arguments.model_dump(mode="json", exclude_defaults=True)
    if "hosts" in arguments:
        arguments["hosts"] = list(plan.hosts)  # a group may have other members tomorrow
    default_timeout = READ_TIMEOUT if verdict.risk == "read" else CHANGE_TIMEOUT
    return Proposal(
        call,
        tool,
        arguments,
        hosts=plan.hosts,
        why=plan.why,
        commands=plan.commands,
        path=plan.paths[0] if plan.paths else "",
        diffs=plan.diffs,
        batches=plan.batches,
        details=(*plan.details, plan.problem) if plan.problem else plan.details,
        sudo=plan.sudo,
        sudo_user=plan.sudo_user,
        timeout=(plan.timeout or default_timeout) if plan.commands else None,
        risk=verdict.risk,
        reason=verdict.reason,
        production=tuple(host for host in plan.hosts if inventory.settings(host).production),
    )


def without_secrets(step: Proposal, masker: Masker) -> Proposal:
    """What the user typed runs as typed, but is not stored so. A model's own words are stored as they are."""
    if not (step.own or step.edited):
        return step
    commands = {name: masker.mask(command) for name, command in step.commands.items()}
    arguments = {name: commands.get(name, value) for name, value in step.arguments.items()}
    return replace(step, commands=commands, arguments=arguments, reason=masker.mask(step.reason))


def plan_of(step: Proposal, tool: Tool[Any], hosts: tuple[str, ...]) -> Plan[Any]:
    """Enough of the plan for `Tool.recover`. Planning anew could fail, or find other hosts."""
    return Plan(
        tool.arguments.model_validate(step.arguments),
        hosts,
        commands=step.commands,
        paths=(step.path,) if step.path else (),
        sudo=step.sudo,
        sudo_user=step.sudo_user,
        timeout=step.timeout,
        batches=step.batches,
    )
