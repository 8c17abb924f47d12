"""Examples of what a few variables and programs yield, so that `cat /proc/$(pidof nginx)/limits` can be proven.

Each example is as awkward as a real value can be: empty, several words, or letters that sed would take for a command.
"""

import re

from tools.policy.words import Word, shown

_NUMBER = ("4242",)
_NUMBERS = ("4242", "", "4242 4243")
_NAME = ("word",)
_USER = ("word", "root")
_NAMES = ("word", "", "word word")

_VARIABLES = {"HOME": ("/root",), "USER": _USER, "HOSTNAME": _NAME}
_VARIABLES |= dict.fromkeys(("$", "?", "#", "PPID", "UID", "EUID"), _NUMBER)

_PROGRAMS = [
    (re.compile(pattern), values)
    for pattern, values in {
        r"pidof(?: -[sx])?(?: \w\S*)+": _NUMBERS,
        r"pgrep(?: -[fnoxiuUP]+| \w\S*)+": _NUMBERS,
        r"pgrep(?: -[fnoxiuUP]+| \w\S*)* -d ?,(?: -[fnoxiuUP]+| \w\S*)+": ("4242", "", "4242,4243"),
        r"systemctl show(?=.* --value)(?=.*[ =]MainPID)(?: --value| (?:-p |--property[ =])MainPID| \w\S*)+": _NUMBERS,
        r"nproc|id -[ug]": _NUMBER,
        r"uname -[rmn]|hostname(?: -[sf])?": _NAME,
        r"whoami|id -un": _USER,
        r"(?:docker|podman) (?:ps|images)(?=.* -a?qa?\b)(?: -[aql]+| (?:-f|--filter) \w\S*)+": _NAMES,
        r"(?:which|command -v) \w[\w.-]*": ("/usr/bin/word", ""),
    }.items()
]
_DATE_FIELDS = (
    dict.fromkeys("YymdHMSsj", "11") | dict.fromkeys("aAbBh", "Wed") | {"F": "1-1-1", "T": "1:1:1", "e": " 1"}
)


def of_variable(name: str) -> list[Word] | None:
    return _sampled(_VARIABLES.get(name))


def of_pipeline(commands: list[list[Word]]) -> list[Word] | None:
    """The output of one command, perhaps cut to some of its lines."""
    first, *filters = commands
    if not all(word.exact for word in first):
        return None
    if not all(re.fullmatch(r"(?:head|tail) -(?:n ?)?\d+", shown(command)) for command in filters):
        return None
    if shown(first[:1]) == "date":
        return _date(first[1:])
    # Spaces inside an argument must not look like the gaps between arguments.
    text = " ".join(word.text.replace(" ", "_") for word in first)
    return _sampled(
        next((values for pattern, values in _PROGRAMS if len(text) < 300 and pattern.fullmatch(text)), None)
    )


def _date(arguments: list[Word]) -> list[Word] | None:
    texts = [word.text for word in arguments if word.text != "-u"]
    if not texts or not re.fullmatch(rf"\+(?:%[{''.join(_DATE_FIELDS)}]|[ :/T.-])+", texts[-1]):
        return None
    example = re.sub("%(.)", lambda field: _DATE_FIELDS[field[1]], texts[-1][1:])
    # A date that cannot be understood prints nothing.
    return _sampled((example, "") if len(texts) > 1 else (example,))


def _sampled(texts: tuple[str, ...] | None) -> list[Word] | None:
    return [Word(text, sampled=True) for text in texts] if texts else None
