"""The shell's own commands, and programs that run other commands."""

from dataclasses import replace

from tools.policy.usage import Usage
from tools.policy.words import ANYTHING, UNKNOWN, Word

_ARITHMETIC_TESTS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def interpreter(usage: Usage) -> None:
    usage.require("pipefail", usage.values("-o"))
    if "-c" in usage.leading and usage.operands:
        usage.scripts.append(usage.operands[0])
    elif not usage.has("--version"):
        usage.unresolved = f"`{usage.name}` takes its commands from a file or a pipe"
        usage.refuse(usage.unresolved)


def evaluate(usage: Usage) -> None:
    usage.unresolved = f"`{usage.name}` runs text as commands"
    usage.refuse(usage.unresolved)
    if usage.name in ("eval", "trap", "alias"):
        words = usage.operands[:1] if usage.name == "trap" else usage.operands
        text = " ".join(word.text for word in words)
        usage.scripts.append(Word(text.partition("=")[2] if usage.name == "alias" else text))


def keyword(usage: Usage) -> None:
    """After `time`, tree-sitter takes the shell's keywords for the names of programs."""
    usage.unresolved = f"getssh does not follow `{usage.name}` here"
    usage.refuse(usage.unresolved)
    usage.commands += [usage.operands] if usage.operands else []


def with_environment(usage: Usage) -> None:
    """env, sudo and time take NAME=value before the command."""
    words = usage.commands.pop() if usage.commands else []
    count = next((index for index, word in enumerate(words) if "=" not in word.text), len(words))
    usage.exports += words[:count]
    usage.commands += [words[count:]] if words[count:] else []
    for text in usage.values("-S --split-string"):
        usage.scripts.append(text)
        usage.unresolved = "`env -S` splits its command by rules of its own"
    usage.enters += usage.values("-C --chdir" if usage.name == "env" else "-D --chdir")
    if usage.name != "env" and usage.has("-i -s --login --shell"):
        # The words pass through a shell once more, which expands their variables.
        if not words or any("$" in word.text for word in words):
            usage.unresolved = f"`{usage.name}` starts a shell that takes further commands"
        usage.refuse(f"`{usage.name}` starts the user's shell, with its start-up files")


def script_option(usage: Usage) -> None:
    """su, runuser, flock and script take a command line as the value of -c."""
    usage.scripts += usage.values("-c --command")
    if usage.name == "runuser" and usage.has("-u --user") and usage.operands:
        usage.commands.append(usage.operands)
    shell_unless_told(usage)


def shell_unless_told(usage: Usage) -> None:
    if not usage.scripts and not usage.commands:
        usage.unresolved = f"`{usage.name}` starts a shell that takes further commands"
        usage.refuse(usage.unresolved)


def command(usage: Usage) -> None:
    if usage.has("-v -V"):
        usage.commands.clear()


def xargs(usage: Usage) -> None:
    words = usage.commands.pop() if usage.commands else [Word("echo")]
    markers = usage.values("-I -i --replace") or ([Word("{}")] if usage.has("-i --replace") else [])
    usage.require(".+", markers)
    for marker in markers:
        words = [replace(word, text=word.text.replace(marker.text or UNKNOWN, UNKNOWN)) for word in words]
    # A later -n or -L cancels -I.
    usage.commands.append(words if markers and not usage.has("-n -L --max-args") else [*words, ANYTHING])


def change_folder(usage: Usage) -> None:
    usage.enters += [Word(UNKNOWN) if word.text == "-" or word.splits else word for word in usage.operands]


def export(usage: Usage) -> None:
    usage.exports += usage.operands


def read(usage: Usage) -> None:
    usage.require(r"\w+", usage.operands)
    usage.sets += [word.text for word in usage.operands]


def printf(usage: Usage) -> None:
    """`-v name` and `%n` assign to a variable, and a name such as `a[$(...)]` runs a command."""
    usage.require(r"(?!-[^-]|--\w)(?>(?:[^%]|%[-+ #0-9.*']*+[%a-mo-zA-Z])*)", usage.operands[:1])
    if [word.text for word in usage.operands[:1]] == ["--"]:
        usage.refuse_argument("--")


def test(usage: Usage) -> None:
    """`-v`, and the numeric tests of `[[`, evaluate their operands, and `a[$(...)]` then runs a command."""
    words = usage.operands
    for word, following in zip(words, [*words[1:], Word("")], strict=False):
        may_be_subscript = not following.exact or "[" in following.text
        may_be_several = (word.splits or (word.glob and word.may_become_option)) and usage.name != "[["
        if may_be_several or word.text == "-v" or (word.unknown and may_be_subscript):
            usage.refuse_argument(word)
    for index, word in enumerate(words):
        if usage.name == "[[" and word.text in _ARITHMETIC_TESTS:
            usage.require(r"\d*", words[max(0, index - 1) : index] + words[index + 1 : index + 2])
