"""The command line's grammar and help."""

import argparse
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from getssh import __version__
from getssh.errors import Exit
from getssh.options import Allow, Options

_OVERVIEW = """\
examples:
  getssh demo                             a guided incident, in five minutes
  getssh                                  open the app; it works at once, with no key
  getssh -H 'web[01-20]'                  the same, limited to these hosts
  getssh resume last                      go on where you stopped
  getssh run --allow reads -H db1 'why is the disk filling up?'
  journalctl -u nginx | getssh run 'what broke?'
  getssh exec -H web -- uname -r          your own command, grouped by difference
  getssh cp site.crt web:/etc/nginx/      as scp, to any number of hosts

exit status:
  0 done   1 failed   2 bad usage or config   3 a step was denied   4 a step is unknown   130 cancelled"""


def _seconds(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def _existing_file(text: str) -> Path:
    path = Path(os.path.expanduser(text)).absolute()
    if not path.exists() or path.is_dir():
        raise argparse.ArgumentTypeError(f"there is no file {text!r}")
    return path


def _ssh_config(text: str) -> Path:
    return Path(text) if text == "none" else _existing_file(text)


_SHARED: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "provider": (("--provider",), {"metavar": "NAME", "help": "a preset, or an entry in config.toml"}),
    "model": (("--model",), {"metavar": "ID", "help": "any model ID that the provider takes"}),
    "effort": (("--effort",), {"metavar": "LEVEL", "help": "how hard the model thinks: one of its levels, or auto"}),
    "hosts": (("-H", "--hosts"), {"metavar": "LIST", "help": "names, globs, ranges and groups; !name leaves one out"}),
    "ssh_config": (("-F",), {"metavar": "FILE", "type": _ssh_config, "help": "the ssh config to use, as in ssh"}),
    "allow": (("--allow",), {"choices": get_args(Allow), "type": str.lower, "help": "what may run without asking"}),
    "json": (("--json",), {"action": "store_true", "help": "print one JSON object a line, and ask nothing"}),
    "debug": (("--debug",), {"action": "store_true", "help": "write a masked log of requests and events"}),
}
_SESSION_OPTIONS = ("provider", "model", "effort", "hosts", "ssh_config", "allow")
_SESSION_ID = "a session's ID, a unique prefix of it, or last"


def _add_shared(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in (*names, "debug"):
        flags, settings = _SHARED[name]
        # With no default here, a subcommand keeps an option given before it. Options holds the defaults.
        parser.add_argument(*flags, dest=name, default=argparse.SUPPRESS, **settings)


def build_parser() -> argparse.ArgumentParser:
    # An abbreviation that works today would break as soon as a similar option is added.
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    parser = argparse.ArgumentParser(
        prog="getssh",
        description="A terminal AI agent for ops engineers: it proposes, you approve, it runs over your own SSH.",
        epilog=_OVERVIEW,
        exit_on_error=False,
        **style,
    )
    parser.add_argument("--version", action="version", version=f"getssh {__version__}")
    _add_shared(parser, *_SESSION_OPTIONS)
    commands = parser.add_subparsers(dest="subcommand", metavar="COMMAND", title="commands")

    def command(name: str, summary: str, examples: list[str], *shared: str) -> argparse.ArgumentParser:
        epilog = "examples:\n" + "\n".join(f"  {example}" for example in examples)
        description = f"{summary[0].upper()}{summary[1:]}."
        subparser = commands.add_parser(name, help=summary, description=description, epilog=epilog, **style)
        _add_shared(subparser, *shared)
        return subparser

    command("demo", "walk through a small incident on this machine, with no key", ["getssh demo"])
    resume = command("resume", "reopen a session", ["getssh resume", "getssh resume last"], *_SESSION_OPTIONS)
    resume.add_argument("resume", nargs="?", default="", metavar="ID", help=f"{_SESSION_ID}; without it, a picker")

    examples = [
        "getssh run --allow reads -H web1 'why is it slow?'",
        "journalctl -u nginx | getssh run 'what broke?'",
        "getssh run --resume last --json 'and on web2?'",
    ]
    run = command("run", "one turn, without the app", examples, *_SESSION_OPTIONS, "json")
    run.add_argument("prompt", nargs="+", metavar="PROMPT", help="what to ask; - reads it from stdin")
    run.add_argument("--resume", metavar="ID", help=_SESSION_ID)
    run.add_argument("--image", action="append", default=[], type=_existing_file, metavar="FILE", help="attach one")

    examples = ["getssh exec -H 'web[01-20]' -- uname -r", "getssh exec -H db --sudo -- 'du -sh /var/lib/* | sort -h'"]
    exec_ = command("exec", "run your own command on many hosts", examples, "hosts", "ssh_config", "allow", "json")
    exec_.add_argument("--sudo", action="store_true", help="run it as root")
    exec_.add_argument("--stdin", action="store_true", help="give standard input to the command on every host")
    exec_.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="default: 60 for a read, 1800 for a change")
    exec_.add_argument("words", nargs="+", metavar="COMMAND", help="joined with spaces, as by ssh")

    examples = [
        "getssh cp --sudo --mode 600 site.key 'web[01-20]:/etc/nginx/tls/'",
        "getssh cp 'web:/var/log/nginx/*.log' logs/      into logs/HOST/",
        "getssh cp -r db1:/srv/reports db2:/srv/",
    ]
    cp = command("cp", "copy files to, from or between hosts", examples, "ssh_config", "json")
    cp.add_argument("sources", nargs="+", metavar="SOURCE", help="PATH on this machine, or HOSTS:PATH")
    cp.add_argument("target", metavar="TARGET", help="likewise; a folder if it ends in /")
    cp.add_argument("-r", dest="recursive", action="store_true", help="copy folders too")
    cp.add_argument("--sudo", action="store_true", help="read and write on the hosts as root")
    cp.add_argument("--mode", metavar="OCTAL", help="of every file")
    cp.add_argument("--owner", metavar="USER[:GROUP]", help="of every file and new folder")

    examples = ["getssh survey", "getssh survey -H web --sudo checkout returns 502"]
    survey = command(
        "survey", "look for the cause of a symptom, with no model", examples, "hosts", "ssh_config", "json"
    )
    survey.add_argument("words", nargs="*", metavar="WORD", help="the symptom, which ranks the findings")
    examples = ["getssh logs journal --since 2h", "getssh logs -H web '/var/log/nginx/*.log' --search upstream"]
    logs = command("logs", "read a log as patterns with counts", examples, "hosts", "ssh_config", "json")
    logs.add_argument("source", metavar="SOURCE", help="a path, a glob, a unit or journal")
    for subparser in (survey, logs):
        subparser.add_argument("--sudo", action="store_true", help="read as root")
        subparser.add_argument("--since", metavar="TIME", help="30m, 2h, 3d or ISO 8601")
    logs.add_argument("--until", metavar="TIME", help="as --since")
    logs.add_argument("--search", metavar="TEXT", help="only the events that hold this")

    examples = ["getssh check 'ps ax | grep nginx'", "getssh check -H prod-1 --json < commands.txt"]
    check = command("check", "say how the policy sees a command", examples, "hosts", "ssh_config", "allow", "json")
    check.add_argument("--sudo", action="store_true", help="as if it ran under sudo")
    check.add_argument("command", nargs="?", metavar="COMMAND", help="without it, one command per line of stdin")

    examples = ["getssh sessions nginx", "getssh sessions --rename last 'Disk full on db1'"]
    sessions = command("sessions", "list, search, rename or delete sessions", examples, "json")
    sessions.add_argument("search", nargs="*", metavar="WORD", help="list only the sessions that hold every word")
    action = sessions.add_mutually_exclusive_group()
    action.add_argument("--rename", nargs=2, metavar=("ID", "TITLE"), help="give a session a title")
    action.add_argument("--delete", metavar="ID", help="delete a session and its output")

    examples = ["getssh export last > incident.md", "getssh export last --format ansible > fix.yml"]
    export = command("export", "write a session as a report or a playbook", examples, "json")
    export.add_argument("id", metavar="ID", help=_SESSION_ID)
    export.add_argument("--format", choices=("markdown", "json", "ansible"), type=str.lower, default="markdown")
    export.add_argument("--steps", default="", metavar="NUMBERS", help="the steps for a playbook: 2,5-7 or all")
    export.add_argument("--thinking", action="store_true", help="include the model's thinking")

    cost = command("cost", "total tokens and money, by day and model", ["getssh cost", "getssh cost last"], "json")
    cost.add_argument("id", nargs="?", metavar="ID", help=f"{_SESSION_ID}; without it, all")

    examples = ["getssh login anthropic", "pass show openai | getssh login openai"]
    login = command("login", "store a provider's key in the OS keyring", examples)
    logout = command("logout", "remove a provider's key from the OS keyring", ["getssh logout anthropic"])
    for subparser in (login, logout):
        subparser.add_argument("name", metavar="NAME", help="a preset, or an entry in config.toml")

    command("models", "ask a provider for its models", ["getssh models --provider deepseek"], "provider", "json")
    command("hosts", "list the inventory", ["getssh hosts", "getssh hosts -H 'web*'"], "hosts", "ssh_config", "json")

    examples = ["getssh doctor", "getssh doctor --provider openai -H web1    also contact these"]
    doctor = command(
        "doctor", "check the set-up", examples, "provider", "model", "effort", "hosts", "ssh_config", "json"
    )
    doctor.add_argument("--mcp", action="store_true", help="also start each MCP server")
    doctor.add_argument(
        "--probe", action="store_true", help="try only the provider, with two tool rounds; costs a little"
    )
    doctor.add_argument("--capture", metavar="FILE", type=Path, help="with --probe, save the replies, without the key")

    examples = ['eval "$(getssh completion bash)"', "getssh completion zsh > ~/.zfunc/_getssh"]
    completion = command("completion", "print a shell completion script", examples)
    completion.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))

    help_ = command("help", "show this help, or a command's", ["getssh help", "getssh help exec"])
    help_.add_argument("words", nargs="*", metavar="COMMAND")
    parser.set_defaults(subcommands=tuple(commands.choices))
    return parser


def parse(arguments: Sequence[str] | None) -> Options:
    """Exits after help, and on bad usage."""
    parser, given = build_parser(), list(sys.argv[1:] if arguments is None else arguments)
    names = parser.get_default("subcommands")
    try:
        options = parser.parse_args(given, Options())
    except argparse.ArgumentError as error:
        if error.argument_name != "COMMAND":
            parser.error(str(error))
        parser.exit(Exit.USAGE, _no_such_command(given, names))
    if options.subcommand == "help":
        if options.words and options.words[0] not in names:
            parser.exit(Exit.USAGE, _no_such_command(options.words if len(options.words) == 1 else given, names))
        parser.parse_args([*options.words[:1], "--help"])
    return options


def _no_such_command(given: list[str], names: Sequence[str]) -> str:
    """A slip of the finger gets the nearest command. Anything else is likely a question."""
    import difflib
    import shlex

    from getssh.terminal_text import one_line

    shared = argparse.ArgumentParser(prog="getssh", add_help=False, allow_abbrev=False)
    _add_shared(shared, *_SESSION_OPTIONS)
    word = next((word for word in shared.parse_known_args(given)[1] if not word.startswith("-")), "")
    close = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.7) if " " not in word else []
    guess = f" Did you mean `getssh {close[0]}`?" if close else ""
    return (
        f"getssh: there is no command {word!r}.{guess}\n"
        f"To ask a question: getssh run {one_line(shlex.join(given))}\n"
        "`getssh` alone opens the app, and `getssh help` lists the commands.\n"
    )
