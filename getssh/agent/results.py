"""Result records, for steps that ran and for those that did not."""

from collections.abc import Sequence
from typing import cast

from providers.blocks import HostOutput
from sessions.records import Decision, Proposal, Result
from tools.base import HostResult, Outcome, Status, overall
from tools.clipping import size
from tools.grouping import report
from tools.host_names import fold


def of_outcome(call: str, outcome: Outcome, budget: int) -> Result:
    grouped = report(outcome.hosts, budget - size(outcome.text), call) if outcome.hosts else ""
    return Result(
        call,
        overall([outcome.status, *(host.status for host in outcome.hosts)]),
        tuple(HostOutput(host.host, host.status, host.exit, host.output, host.note) for host in outcome.hosts),
        "\n".join(part for part in (outcome.text, grouped) if part),
    )


def without_running(call: str, status: Status, hosts: Sequence[str], why: str) -> Result:
    return Result(call, status, tuple(HostOutput(host, status) for host in hosts), why)


def not_started(call: str, hosts: Sequence[str], why: str) -> Result:
    return without_running(call, "not_started", hosts, f"Not started{f' on {fold(hosts)}' if hosts else ''}: {why}")


def denied(decision: Decision) -> Result:
    if decision.by == "user":
        why = "The user denied this step." + (f" Their note: {decision.note}" if decision.note else "")
    else:
        why = f"This step was denied. {decision.note}"
    return without_running(decision.step.call, "denied", decision.step.hosts, why)


def edit_notice(step: Proposal) -> str:
    if not step.edited:
        return ""
    commands = "".join(f"\n{name}: {command}" for name, command in step.commands.items())
    return f"The user edited this step first. What really ran, with a timeout of {step.timeout or 0:g} s:{commands}"


def as_host_result(stored: HostOutput) -> HostResult:
    return HostResult(stored.host, cast(Status, stored.status), stored.exit, stored.output, stored.note)
