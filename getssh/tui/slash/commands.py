"""The slash commands. The menu, the palette, the shortcuts and /help all come from the one table here."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from getssh.errors import UsageError
from getssh.terminal_text import one_line, printable
from getssh.tui.questions.inputs import Item, Picker
from getssh.tui.questions.search import Search
from getssh.tui.slash import model
from getssh.tui.slash.attach import attach_file, attach_image
from getssh.tui.slash.export import export_session
from getssh.tui.slash.grants import manage_grants
from getssh.tui.slash.hosts import show_hosts
from getssh.tui.slash.jobs import manage_jobs
from getssh.tui.slash.quit import quit_app
from getssh.tui.slash.sessions import pick_session
from getssh.tui.slash.shell import open_shell
from getssh.tui.slash.shortcuts import SHORTCUTS
from getssh.tui.slash.ui import Ui
from getssh.tui.transcript.entries import Note
from getssh.tui.transcript.step import StepEntry
from getssh.tui.transcript.welcome import KEYS, table_entry
from getssh.tui.viewer import Viewer
from getssh.tui.widgets.external_programs import edit_in_editor
from sessions.cost import totals
from sessions.records import Prompt, Replied

Handler = Callable[[Ui, str], Awaitable[None]]


class SlashCommand(NamedTuple):
    usage: str
    """Its argument: in capitals if it is required."""
    help: str
    handler: Handler


COMMANDS: dict[str, SlashCommand] = {}


def command(name: str, help: str, usage: str = "") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        COMMANDS[name] = SlashCommand(usage, help, handler)
        return handler

    return register


@command("help", "List the commands and keys")
async def _help(ui: Ui, _: str) -> None:
    keys = {name: f" ({key.title()})" for key, name in {**SHORTCUTS, "ctrl+q": "quit"}.items()}
    commands = ((f"/{name} {entry.usage}", entry.help + keys.get(name, "")) for name, entry in COMMANDS.items())
    ui.show(table_entry(commands, KEYS.items()), from_top=True)


@command("palette", "Pick a command from a list")
async def _palette(ui: Ui, _: str) -> None:
    items = [Item(name, f"/{name}", entry.help) for name, entry in COMMANDS.items() if name != "palette"]
    name = await ui.ask(Picker("Commands", items))
    if name and COMMANDS[name].usage.isupper():
        ui.composer.fill(f"/{name} ")
    elif name:
        await COMMANDS[name].handler(ui, "")


@command("setup", "Add a provider: its key, then a model")
async def _setup(ui: Ui, _: str) -> None:
    from getssh.tui.slash.setup import setup  # start-up does not pay for the handling of keys

    await setup(ui)


command("model", "Change the model or the provider", "[provider] [id]")(model.choose_model)
command("effort", "Set how hard the model thinks", "[level]")(model.choose_effort)
command("hosts", "Search the hosts, or choose which may be touched", "[list|all]")(show_hosts)
command("shell", "Open a real terminal on a host", "[host] [command]")(open_shell)


command("image", "Attach an image to the next message; none drops them", "FILE")(attach_image)
command("file", "Attach a text file to the next message; none drops them", "FILE")(attach_file)


@command("sessions", "Open, search, rename or delete a session", "[words]")
async def _sessions(ui: Ui, words: str) -> None:
    ui.require_idle()
    chosen = await pick_session(ui, ui.agent, words)
    if chosen and chosen != ui.agent.session_id:
        await ui.open(chosen)


@command("new", "Start a new session with the same model and hosts")
async def _new(ui: Ui, _: str) -> None:
    ui.require_idle()
    await ui.open(None)


@command("rename", "Give this session a title", "TITLE")
async def _rename(ui: Ui, title: str) -> None:
    await ui.agent.know_keys()
    ui.agent.rename(one_line(title))
    ui.say(f"Renamed to “{ui.agent.mask(title)}”.")


@command("cost", "Show tokens and money")
async def _cost(ui: Ui, _: str) -> None:
    agent = ui.agent
    start = max((number for number, record in enumerate(agent.records) if isinstance(record, Prompt)), default=0)
    window = f" of {agent.provider.model.window:,}" if agent.provider.model.window else ""
    rows = [("Last turn", totals(agent.records[start:]).describe()), ("Session", agent.totals.describe())]
    rows.append(("Context", f"about {agent.context_used:,}{window} tokens"))
    if agent.config.spending_limit:
        rows.append(("Limit", f"${agent.config.spending_limit:,.2f}"))
    ui.show(table_entry(rows))


def _turn_command(name: str, method: str, help: str) -> None:
    async def start(ui: Ui, _: str) -> None:
        ui.run(getattr(ui.agent, method)())
        ui.transcript.go_to(None)

    command(name, help)(start)


_turn_command("retry", "retry", "Ask the model again, rerunning no step")
_turn_command("undo", "undo", "Restore the files that were last changed")
_turn_command("recover", "recover", "Find out what became of interrupted steps")
_turn_command("continue", "continue_rollout", "Go on with a rollout where it stopped")
_turn_command("compact", "compact", "Summarise the conversation to make room")
_turn_command("postmortem", "postmortem", "Have the model draft cause and follow-ups")


@command("background", "Let the running step go on as a job")
async def _background(ui: Ui, _: str) -> None:
    ui.agent.steps.send_to_background()


command("jobs", "Follow, stop or wait for a job")(manage_jobs)
command("allow", "Show or withdraw what you allowed from a card")(manage_grants)


@command("runbooks", "List the runbooks, and whatever could not be read")
async def _runbooks(ui: Ui, _: str) -> None:
    library = ui.agent.library
    if runbooks := library.runbooks.runbooks():
        ui.show(table_entry((one_line(it.name), one_line(it.description)) for it in runbooks), from_top=True)
    for problem in library.problems:
        ui.show(Note(problem, "yellow"))


@command("mcp", "Show the MCP servers, or start one", "[server]")
async def _mcp(ui: Ui, name: str) -> None:
    agent = ui.agent
    if name:
        ui.say(f"Starting {agent.mcp.named(name).name}…")
        await agent.mcp.named(name).link()
    if servers := agent.mcp.by_name.values():
        ui.show(table_entry((one_line(it.name), one_line(agent.mask(f"{it.place}: {it.state}"))) for it in servers))
    elif not agent.mcp_problems:
        ui.say("There is no MCP server. Add an [mcp.NAME] table, or mcp_config, to config.toml.")
    for problem in agent.mcp_problems:
        ui.show(Note(problem, "yellow"))


@command("pause", "Pause a rollout, or let it go on")
async def _pause(ui: Ui, _: str) -> None:
    step = next((step for step in ui.agent.steps.running if step.batches), None)
    if not (step and (entry := ui.feed.steps.get(step.call))):
        raise UsageError("No rollout is running.")
    entry.paused = not entry.paused
    entry.changed()
    ui.agent.steps.pause(entry.paused)
    ui.transcript.redraw()


command("export", "Write a report: markdown, json or ansible", "[format] [file]")(export_session)


@command("thinking", "Unfold or fold the thinking")
async def _thinking(ui: Ui, _: str) -> None:
    ui.feed.fold_thinking()
    ui.transcript.redraw()


@command("output", "Read a step's whole output")
async def _output(ui: Ui, _: str) -> None:
    entries, transcript = ui.feed.entries, ui.transcript
    steps = [entry for entry in entries if isinstance(entry, StepEntry)]
    if not steps:
        raise UsageError("No step has run yet.")
    last_in_sight = transcript.rows_in_sight()[-1][0][0]
    above = sum(isinstance(entry, StepEntry) for entry in entries[: last_in_sight + 1])
    await ui.view(Viewer(steps, above - 1, ui.agent.step_output))


@command("find", "Search the transcript", "[words]")
async def _find(ui: Ui, words: str) -> None:
    await ui.ask(Search(ui.transcript, -1, words))


@command("copy", "Copy the last answer")
async def _copy(ui: Ui, _: str) -> None:
    answers = (record.reply.text for record in reversed(ui.agent.records) if isinstance(record, Replied))
    if not (answer := next(filter(None, answers), "")):
        raise UsageError("There is no answer to copy yet.")
    ui.copy(printable(answer))


@command("editor", "Write the message in $EDITOR")
async def _editor(ui: Ui, _: str) -> None:
    with ui.lend_terminal():
        try:
            ui.composer.fill(printable(await edit_in_editor(ui.composer.text)))
        except OSError as error:
            raise UsageError(str(error)) from None


command("quit", "Quit")(quit_app)
