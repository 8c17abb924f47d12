"""What the policy calls a read is run, unprivileged and cut off from the machine, and must change nothing."""

import os
import random
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.lab.programs import require, unavailable
from tests.tools.policy.samples import corpus
from tools.policy.analysis import analyse

NOBODY = 65534
FRAGMENTS = [
    *(
        "echo a",
        "echo",
        "cat app.conf",
        "true",
        "x=a",
        "$x",
        "${x}",
        "touch made",
        "touch made",
        "made",
        ">made",
        "-omade",
    ),
    *("sort app.conf", "2>/dev/null", "&>/dev/null", "2>&1", "<<E", "<<'E'", "\nE\n", "<<<", "[", "]", "[[", "]]"),
    *("'", '"', "`", "$(", "$((", "${x:-", "$'", "<(", "(", ")", "{", "}", ",", "\\", "\\\n", "#", "$", "!", "\r"),
    *(";", "\n", "&&", "||", "|", "&", " ", " ", "for x in a; do", "done", "case a in a)", ";; esac", "sh -c", "time"),
]
HIDING_PLACES = ["echo '§'", 'echo "§"', "echo a # §", "echo $(echo '§')", "cat <<'E'\n§\nE", "cat <<E\n§\nE", "echo §"]
SCRIPTS = {
    "sed": ["s/o/w made/", "/w made/p", "s/[o]/;w made/g", "y/w made/abcdef/", "s|o|/w made|", ":a;/;w made/d"],
    "awk": ['{print "> made"}', '{print (1 > "made")}', '/;print > "made";/', '{x = 1 / 1; y = 2 > "made"; print}'],
}
SCRIPT_FRAGMENTS = [*'/\\[]^"(){};,#\n |x1', "\\\n", "++", "print ", "if (1) ", "[:alpha:]", "length", "$"]


def run_for_real(shell, lines):
    """Each line's exit status, and whether it changed a file."""
    isolate = [
        require("unshare"),
        "--map-root-user",
        "--net",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
    ]
    require("setpriv"), require("git")
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    options = {"cwd": "/", "env": {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}, "capture_output": True, **identity}
    if subprocess.run([*isolate, "true"], **options).returncode:
        unavailable("unprivileged user namespaces")
    driver = Path(__file__).with_name("scratch.sh").read_text()
    commands = "".join(f"{line}\0" for line in lines).encode()
    done = subprocess.run(
        [*isolate, "bash", "-c", driver, "bash", require(shell)], input=commands, check=True, **options
    )
    results = map(str.split, done.stdout.decode().splitlines())
    return {line: (int(status), state == "changed") for line, (status, state) in zip(lines, results, strict=True)}


def tricky_reads(seed, count):
    """Lines that the policy calls reads although a harmless `touch` or redirection is somewhere in their text."""
    chance = random.Random(seed)
    lines = set()
    while len(lines) < count:
        line = chance.choice(HIDING_PLACES).replace("§", chance.choice(["touch made", "; touch made", "a >made"]))
        for _ in range(chance.randint(1, 4)):
            at = chance.choice([0, len(line), chance.randint(0, len(line))])
            line = line[:at] + chance.choice(["", " "]) + chance.choice(FRAGMENTS) + line[at:]
        if analyse(line).risk == "read":
            lines.add(line)
    return sorted(lines)


def tricky_scripts(seed, count):
    """The same for sed and awk."""
    chance = random.Random(seed)
    lines = set()
    while len(lines) < count:
        program = chance.choice(list(SCRIPTS))
        script = chance.choice(SCRIPTS[program])
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(script))
            script = script[:at] + chance.choice(SCRIPT_FRAGMENTS) + script[at + chance.randint(0, 1) :]
        line = f"{chance.choice(['', 'busybox '])}{program} {shlex.quote(script)} app.conf"
        if analyse(line).risk == "read":
            lines.add(line)
    return sorted(lines)


def test_the_scratch_folder_shows_a_change():
    lines = ["touch made", "echo a >> app.conf", "chmod 600 app.conf", "git tag v1", "touch /tmp/made", "touch late &"]
    assert run_for_real("bash", lines) == dict.fromkeys(lines, (0, True))


@pytest.mark.parametrize("name", ["reads", "fresh"])
@pytest.mark.long
def test_reads_change_nothing(name):
    results = run_for_real("bash", [line for line in corpus(name) if analyse(line).risk == "read"])
    assert [line for line, (_, changed) in results.items() if changed] == []
    assert sum(status == 0 for status, _ in results.values()) > len(results) / 4


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_the_shell_agrees_with_the_parser_on_what_is_only_text(shell):
    results = run_for_real(shell, tricky_reads(seed=1, count=200))
    assert [line for line, (_, changed) in results.items() if changed] == []


def test_sed_and_awk_agree_with_the_parser_on_what_is_only_text():
    results = run_for_real("bash", tricky_scripts(seed=1, count=150))
    assert [line for line, (_, changed) in results.items() if changed] == []
