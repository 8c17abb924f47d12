"""Recognises a step that would do again what may already have been done."""

import posixpath
from collections.abc import Iterable

from sessions.records import Proposal
from sessions.steps import Ledger, StepState
from tools.host_names import fold
from tools.masking import Masker
from tools.policy.judge import effects


def repeat_warning(step: Proposal, ledger: Ledger, masker: Masker) -> str:
    """Why the step needs a fresh yes whatever the rules and flags, or nothing."""
    if step.risk == "read":
        return ""
    if hosts := _repeated_on(step, ledger.unknown_changes.values(), ("unknown",), masker):
        return (
            f"This repeats an earlier change whose outcome on {fold(hosts)} is unknown. It may already have happened."
        )
    if hosts := _repeated_on(step, ledger.interrupted_rollouts.values(), ("ok", "failed", "timeout"), masker):
        return f"An interrupted rollout already ran this on {fold(hosts)}."
    return ""


def _repeated_on(step: Proposal, earlier: Iterable[StepState], statuses: tuple[str, ...], masker: Masker) -> list[str]:
    touched = {
        _machine(host)
        for state in earlier
        if state.decision and _effects(state.decision.step, masker) & _effects(step, masker)
        for host in state.hosts_with(*statuses)
    }
    return [host for host in step.hosts if _machine(host) in touched]


def _machine(host: str) -> str:
    return host.rpartition("@")[2].casefold()


def _effects(step: Proposal, masker: Masker) -> set[tuple[str, str]]:
    # Masked on both sides, since a command that the user typed is stored masked.
    lines = (masker.mask(text) for name, text in step.commands.items() if name != "check")
    found = {("command", effect) for line in lines for effect in effects(line)}
    return found | {("path", posixpath.normpath(step.path))} if step.path else found
