"""The guard against a repeat: it recognises a step that would do again what may already have been done."""

import json
import posixpath
from collections.abc import Iterable

from sessions.ledger import Ledger, StepState
from sessions.records import Proposal
from tools.hosts.names import fold, host_key
from tools.output.masking import Masker

_NO_PART_OF_THE_EFFECT = ("hosts", "why", "timeout")


def repeat_warning(step: Proposal, ledger: Ledger, masker: Masker) -> str:
    """Why the step needs a fresh yes whatever the rules and flags, or nothing."""
    if step.risk == "read":
        return ""
    if repeats_any(step, ledger.changes_under_way(), masker):
        return "This repeats a change that is still running. It may already have happened."
    unknown = _alike(step, ledger.unknown_changes.values(), masker)
    if hosts := _shared_hosts(step, unknown, "unknown"):
        return (
            f"This repeats an earlier change whose outcome on {fold(hosts)} is unknown. It may already have happened."
        )
    if unknown and not step.hosts:
        return "This repeats an earlier change whose outcome is unknown. It may already have happened."
    interrupted = _alike(step, ledger.interrupted_rollouts.values(), masker)
    if hosts := _shared_hosts(step, interrupted, "ok", "failed", "timeout"):
        return f"An interrupted rollout already ran this on {fold(hosts)}."
    return ""


def repeats_any(step: Proposal, earlier: Iterable[StepState], masker: Masker) -> bool:
    alike = (state.decision.step for state in _alike(step, earlier, masker) if state.decision)
    return any(not step.hosts or _overlap(step, other) for other in alike)


def running_beside(step: Proposal, ledger: Ledger) -> tuple[Proposal, ...]:
    """The changes that are under way on any of the step's hosts."""
    running = (state.decision.step for state in ledger.changes_under_way() if state.decision)
    return tuple(other for other in running if _overlap(step, other))


def _overlap(step: Proposal, other: Proposal) -> bool:
    return not set(map(host_key, step.hosts)).isdisjoint(map(host_key, other.hosts))


def _alike(step: Proposal, earlier: Iterable[StepState], masker: Masker) -> list[StepState]:
    return [it for it in earlier if it.decision and _effects(it.decision.step, masker) & _effects(step, masker)]


def _shared_hosts(step: Proposal, earlier: list[StepState], *statuses: str) -> list[str]:
    touched = {host_key(host) for state in earlier for host in state.hosts_with(*statuses)}
    return [host for host in step.hosts if host_key(host) in touched]


def _effects(step: Proposal, masker: Masker) -> set[tuple[str, str]]:
    from tools.policy.classing import effects

    # Masked on both sides, since a command that the user typed is stored masked.
    lines = (masker.mask(text) for name, text in step.commands.items() if name != "check")
    found = {("command", effect) for line in lines for effect in effects(line)}
    if step.path:
        found.add(("path", posixpath.normpath(step.path)))
    # Where neither says what the step does, the same call is the same change.
    arguments = {name: value for name, value in step.arguments.items() if name not in _NO_PART_OF_THE_EFFECT}
    return found or {(step.tool, json.dumps(arguments, sort_keys=True))}
