"""What an approval card says of the step in question."""

from collections.abc import Iterable, Iterator

from rich.text import Text
from textual.strip import Strip

from getssh.steps.frontend import Question
from getssh.terminal_text import duration, one_line, visible
from getssh.tui.transcript import step_text
from getssh.tui.transcript.step_text import PRODUCTION_STYLE, RISK_STYLES, host_list, single_line, subject
from getssh.tui.widgets.layout import BLANK, clipped, dotted, key_hints, wrapped
from sessions.records import Proposal
from tools.amounts import counted
from tools.step import Effect

MAX_WHY = 400


def title(step: Proposal) -> str:
    what = step_text.action(step)
    where = counted(len(step.hosts), "host") if len(step.hosts) > 1 else host_list(step.hosts)
    return f"{what} {'to' if step.tool == 'copy' else 'on'} {where}?" if where else f"{what}?"


def class_word(step: Proposal) -> str:
    """A step that is only not proven harmless is not called a change."""
    unproven = step.effects and all(effect.kind == "unproven" for effect in step.effects)
    return "unproven" if unproven and step.risk == "change" else step.risk


def step_rows(question: Question, width: int, room: int, *, probes: bool) -> list[Strip]:
    """The whole step. If it needs more than `room` rows, it does without what the decision does not rest on."""
    step = question.step
    listed = [it for probe in step.probes if probes for it in wrapped(Text(visible(probe)), width, Text("$ ", "dim"))]
    facts = list(_facts(question, probes))
    commands = [*step_text.command_rows(step, width), *listed]
    definition = [*step_text.diff_rows(step, width), *commands]
    rows = [*_fact_rows(facts, width), *([BLANK] if definition and not question.later else []), *definition]
    if len(rows) <= room:
        return rows
    rows = []
    for name, fact in facts:
        if name in ("Why", "Also"):
            rows.append(clipped(Text.assemble((f"{name:7}", "dim"), fact), width))
        elif name != "Hosts" or not step.batches or 0 < len(step.production) < len(step.hosts):  # the order has them
            rows += _fact_rows([(name, fact)], width)
    return [*rows, *step_text.diff_rows(step, width, context=0), *commands]


def reminder_rows(question: Question, width: int) -> list[Strip]:
    """A step that the user has already read, in so few rows that the model's answer about it stays in sight."""
    step = question.step
    does = dotted(words for _, words in effects(step))
    rows = [clipped(Text(subject(step), "bold"), width), clipped(does, width)]
    return rows + _fact_rows(_warnings(question), width)


def _fact_rows(facts: Iterable[tuple[str, Text]], width: int) -> list[Strip]:
    return [it for name, fact in facts for it in wrapped(fact, width, Text(f"{name:7}", "dim"))]


def _facts(question: Question, probes: bool) -> Iterator[tuple[str, Text]]:
    step = question.step
    if len(step.hosts) > 1 or len(host_list(step.hosts)) > 30:  # one short name is in the title
        some = host_list(step.production) if len(step.production) < len(step.hosts) else ""
        production = Text(f"production: {some}" if some else "", PRODUCTION_STYLE)
        yield "Hosts", dotted([Text(host_list(step.hosts), "bold"), production])
    if step.service:
        yield "To", Text(single_line(step.service), "bold")
    if step_text.is_copy(step):
        yield from ((label, Text(visible(text))) for label, text in step_text.copy_facts(step))
    elif step.path:
        yield "File", Text(single_line(step.path))
    if step.why:
        yield "Why", Text(one_line(step.why if len(step.why) <= MAX_WHY else f"{step.why[:MAX_WHY]}…"))
    yield from effects(step)
    yield from _how(step, probes)
    yield from _warnings(question)


def _warnings(question: Question) -> Iterator[tuple[str, Text]]:
    for other in question.beside:
        yield "Also", Text(f"running on {host_list(other.hosts)}: {subject(other)[:200]}", "bold yellow")
    if question.warning:
        yield "Note", Text(visible(question.warning), "bold yellow")
    if question.confirmation:
        yield "Type", Text.assemble((visible(question.confirmation), "bold"), " and Enter to approve")


def effects(step: Proposal) -> Iterator[tuple[str, Text]]:
    def words(effect: Effect) -> str:
        """The step's own file is named beside this."""
        verb = effect.words.removesuffix(f" {step.path}")
        noun = "those files" if step_text.is_copy(step) else "the file"
        return single_line(f"{verb} {noun}" if step.path and verb != effect.words else effect.words)

    known = [Text(words(it), RISK_STYLES[it.kind]) for it in step.effects if it.kind != "unproven"]
    unproven = [Text(single_line(it.words), "italic") for it in step.effects if it.kind == "unproven"]
    if known or not unproven:
        # The programs that getssh's own probes are made of tell the user nothing.
        reason = "only reads" if step.probes and step.risk == "read" else single_line(step.reason).removeprefix("it ")
        yield "Does", dotted(known) or Text(reason, RISK_STYLES[step.risk])
    if unproven:
        yield "Unsure", dotted(unproven)


def _how(step: Proposal, probes: bool) -> Iterator[tuple[str, Text]]:
    if runs := conditions(step):
        yield "Runs", runs
    if step.probes and not probes:
        words = f"{counted(len(step.probes), 'fixed read')} of getssh's own  "
        yield "" if runs else "Runs", Text.assemble(words, key_hints(("p", "lists them")))
    if step.batches:
        yield "Order", Text(" → ".join(map(host_list, step.batches)))
    for detail in () if step_text.is_copy(step) else step.details:
        yield "", Text(visible(detail))


def conditions(step: Proposal) -> Text:
    return dotted(
        [
            Text(step_text.sudo_words(step), "bold yellow"),
            f"timeout {duration(step.timeout)}" if step.timeout else "",
            "in the background" if step_text.goes_to_background(step) else "",
            "edited by you" if step.edited else "",
        ]
    )
