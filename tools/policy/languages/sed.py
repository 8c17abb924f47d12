"""sed scripts that only print: no `w`, `r` or `e`, as a command or as a flag of `s`."""

import re

from tools.policy.usage import Usage

# seds differ on a delimiter inside brackets, so a bracket that holds one is not accepted.
_REGEX = r"(?>(?:\[\^?+\]?+(?>(?:\[:\w+:\]|(?!{0})[^\]\n\[])*)\]|\\.|(?!{0})[^\\\n\[])*)"
_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|/{_REGEX.format('/')}/I?)"
_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_ADDRESS}(?:[ ]*,[ ]*(?:{_ADDRESS}|[+~]\d+))?)?[ ]*!?[ ]*
    (?: \{{
      | (?: [pPdDnNgGhHxlz=}}] | [qQ][ ]*\d* | [:btT][ ]*\w*
          | s(?P<d>[/|#,@!:%~+=_]){_REGEX.format("(?P=d)")}(?P=d)(?>(?:\\.|(?!(?P=d))[^\\\n])*)(?P=d)[gpiIm\d]*
          | y/[^/\\\n\[]*/[^/\\\n]*/
        )[ ]*(?=[;\n}}]|\Z)
    )""".replace("[/|#,", r"[/|\#,"),
    re.VERBOSE,
)


def check(usage: Usage) -> None:
    scripts = usage.values("-e --expression")
    usage.opens += usage.operands if scripts else usage.operands[1:]
    if usage.leading.isdisjoint(("-e", "--expression")):
        scripts += usage.operands[:1]
    for script in scripts:
        if not script.exact or not _only_prints(script.text):
            usage.refuse(f"the sed script `{script}` may do more than print")


def _only_prints(script: str) -> bool:
    position = 0
    while command := _COMMAND.match(script, position):
        position = command.end()
    return not script[position:].strip("; \n")
