import random
import re

import pytest

from tests.tools.policy.samples import assess, corpus
from tools.policy.analysis import analyse
from tools.policy.syntax import MAX_LENGTH
from tools.policy.table import all_specs, spec_of


@pytest.mark.parametrize(
    ("name", "risk"), [("reads", "read"), ("clients", "read"), ("changes", "change"), ("destructive", "destructive")]
)
def test_each_sample_has_its_class(name, risk):
    assert {line: assess(line).reason for line in corpus(name) if assess(line).risk != risk} == {}


def test_nearly_all_everyday_diagnostics_are_reads():
    lines = corpus("fresh")
    assert sum(analyse(line).risk == "read" for line in lines) >= 0.95 * len(lines)


def quoted(line):
    return "'" + line.replace("'", "'\\''") + "'"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda line: f"uptime\n{line}",
        lambda line: f"if true; then\n{line}\nfi",
        lambda line: f'echo "$(\n{line}\n)"',
        lambda line: f"sudo timeout 5 bash -c {quoted(line)}",
        lambda line: f"docker exec web sh -c {quoted(line)}",
    ],
)
def test_no_change_becomes_a_read_inside_something_else(wrap):
    assert [line for line in corpus("changes") + corpus("destructive") if assess(wrap(line)).risk == "read"] == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ls; frobnicate", "`frobnicate` is not known"),
        ("sort -ro out in", "writes to out"),
        ("sort -rx in", "`sort -rx` is not known"),
        ("openssl pkey -in a.pem -pubout", "`openssl pkey` is not known"),
        ("echo port=81 > app.conf", "writes to app.conf"),
        ("cd /etc && cat shadow", "/etc/shadow is a well-known secret file"),
        ("curl example.com", "would contact example.com"),
        ("PATH=/tmp ls", "setting PATH"),
        ("touch a; rm -rf b", "recursively deletes b; creates or touches a"),
    ],
)
def test_the_reason_names_the_cause(line, cause):
    assert cause in assess(line).reason


def test_a_long_reason_is_cut_between_words():
    reason = assess("curl ftp://bob:" + "p" * 300 + "@example.com").reason
    assert reason == "`curl` would contact ..."


@pytest.mark.parametrize(
    "line",
    [
        "echo " + "a" * MAX_LENGTH,
        "echo " + "$(echo " * 500 + ")" * 500,
        "( " * 1000 + "ls" + " )" * 1000,
        "sudo " * 3000 + "ls",
        "eval " * 3000 + "ls",
        "cd a; cd b; cd c; cd d; cd e; ls",
        "for a in {1..60}; do " + "echo $a " + "b" * 20_000 + "; done",
        "ls \0",
        ")" * 30_000,
        "find " + "-name a -exec ls {} + " * 1000,
    ],
    ids=range(10),
)
def test_input_past_a_limit_is_unresolved(line):
    assert analyse(line).risk == "change"
    assert analyse(line).unresolved


@pytest.mark.parametrize(
    "sql", ["select " + "1, " * 1500 + "1", "select " + "(" * 20 + "1" + ")" * 20, "select 1;" * 2000], ids=range(3)
)
def test_sql_past_a_limit_is_no_read_and_still_shows_its_dangers(sql):
    assert "limit" in assess(f"psql -c '{sql}'").reason
    assert assess(f"psql -c '{sql}; drop table a'").risk == "destructive"


def test_a_long_flat_line_is_within_the_limits():
    assert analyse(" && ".join(["uptime 2>/dev/null"] * 300)).risk == "read"
    assert analyse(" | ".join(["cat"] * 300)).risk == "read"


def test_mangled_lines_get_a_verdict():
    chance = random.Random(1)
    lines = corpus("reads") + corpus("changes") + corpus("destructive")
    for _ in range(1500):
        first, second = chance.sample(lines, 2)
        line = first[: chance.randint(0, len(first))] + chance.choice("'\"\\`$(){}<>|&;\n\ud800é ") + second[3:]
        assessment = assess(line)
        assert (assessment.risk == "read") == assessment.reason.startswith("it only reads"), line


def test_the_table_is_well_formed():
    for name, spec in all_specs():
        assert spec_of(name) is spec, f"{name} is described twice, or apart from its program"
        assert name
        assert " " not in name or spec_of(name.rpartition(" ")[0])
        assert set(spec.needs.split()) <= set(spec.options), name
        assert all(flag[0] in "-+*" for flag in spec.flags.split()), name
        re.compile(spec.match, re.VERBOSE)
