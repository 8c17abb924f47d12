"""The survey's reasoning, on what real hosts answered. `recording.py` records those."""

import json
import random

import pytest

from benchmarks.incidents.faults import load
from benchmarks.incidents.judge import Verdict, judge
from getssh.cli.main import main
from tests.tools.diagnosis.recording import CAPTURES, answering, captured, examined, replay
from tools.diagnosis import report
from tools.diagnosis.host import MAX_ROUNDS, Host
from tools.diagnosis.probes import Answer, specs
from tools.diagnosis.sender import Sender
from tools.output.clipping import size
from tools.output.masking import Masker
from tools.shell.command import NotRun

FAULTS = load()
NAMES = sorted(path.name.partition(".")[0] for path in CAPTURES.iterdir())
HEALTHY, BROKEN = "healthy-shop-after-deploy", "release-lacks-module"


def problems(view):
    return [finding for finding in view.findings if finding.severity == "problem"]


@pytest.mark.parametrize("name", NAMES)
def test_the_cause_comes_first_and_a_healthy_host_raises_no_alarm(name):
    fault, logins = FAULTS[name], captured(name)
    view, without_root = replay(logins["root"], fault.symptom), replay(logins["ops"], fault.symptom)
    if fault.healthy:
        assert problems(view) + problems(without_root) == []
    else:
        first = view.findings[: len(fault.names) - 1]
        assert judge(fault, "\n".join(finding.summary for finding in first)) == Verdict.NAMED
        assert problems(view)
    assert view.unchecked == ()
    assert any("sudo" in entry.why for entry in without_root.unchecked)
    assert problems(without_root) or without_root.title.startswith(
        ("Incomplete: without sudo", "检查不完整：没有 sudo")
    )


@pytest.mark.parametrize("name", ["volume-owned-by-root", "container-binds-loopback", "session-folder-and-keyring"])
def test_an_ordinary_login_sees_these_causes_too(name):
    view = replay(captured(name)["ops"], FAULTS[name].symptom)
    first = view.findings[: len(FAULTS[name].names) // 2]
    assert judge(FAULTS[name], "\n".join(finding.summary for finding in first)) == Verdict.NAMED


def test_a_wrong_port_is_blamed_on_the_line_that_names_the_port():
    first = replay(captured("database-wrong-port")["root"], "").findings[0]
    assert ("(/etc/shop/shop.env:2)" in first.summary, first.evidence[0]) == (
        True,
        "/etc/shop/shop.env:2: DB_PORT=5433",
    )


def test_a_failure_that_only_root_can_explain_says_so():
    logins = captured(BROKEN)
    without_root, with_root = (replay(logins[login], "").findings[0].summary for login in ("ops", "root"))
    assert without_root.startswith("shop keeps crashing")
    assert (without_root.endswith("survey again with sudo."), "sudo" in with_root) == (True, False)


def test_the_words_rank_and_word_the_findings_but_do_not_narrow_them():
    hosts = captured(BROKEN)["root"]
    english, chinese = replay(hosts, "the certificate looks odd"), replay(hosts, "网站打不开")
    assert "No module named 'stripe'" in english.findings[0].summary
    assert (chinese.language, "缺少所需的模块" in chinese.findings[0].summary) == ("zh", True)
    assert english.findings[0].hosts == ("web1", "web2")
    assert [change.at for change in english.changes] == sorted(change.at for change in english.changes)


def test_a_probe_that_gives_no_answer_is_named_and_raises_no_alarm():
    answers = captured(HEALTHY)["root"]["web1"]
    for lost in sorted({json.loads(key)[0] for key in answers} - {"identity", "connect", "resolve"}):
        kept = {key: [[], None, "timeout"] if json.loads(key)[0] == lost else it for key, it in answers.items()}
        view = replay({"web1": kept}, "")
        assert problems(view) == [], lost
        if lost not in ("versions", "checksums"):
            assert [it.why for it in view.unchecked] == ["it gave no answer in time"], lost
            assert view.title.startswith(f"Incomplete: the survey could not check {specs()[lost].what[0]} on web1.")


def test_no_problem_found_is_said_only_of_a_whole_survey():
    host = Host("web1", str, 3600)
    host.gaps["settings", "secret"] = "/etc/app/.env is a well-known secret file"
    assert report.findings_of([host], {}, "", str).title.startswith("No problem found on web1")
    lacking = report.findings_of([host], {"db1": "It refused the connection."}, "", str)
    assert lacking.title == "Incomplete: db1 could not be surveyed. The rest shows no problem."


@pytest.mark.parametrize("seed", range(4))
def test_mangled_answers_cost_at_most_their_checks(seed):
    chance, answer_to = random.Random(seed), answering(captured(BROKEN)["root"]["web1"])

    def mangled(probe):
        lines = [
            line[: chance.randrange(len(line) + 1)] if chance.random() < 0.3 else line
            for line in answer_to(probe).lines
        ]
        return Answer(tuple(lines), 0)

    host = examined("web1", mangled)
    view = report.findings_of([host], {}, "", Masker().mask)
    assert bool(host.broken) == any("not understood" in entry.why for entry in view.unchecked)
    assert view.findings


def test_a_model_gets_the_best_of_it_within_its_budget():
    view = replay(captured(BROKEN)["root"], "")
    text = report.brief(view, 1500, "read_output")
    assert size(text) <= 1500
    assert view.findings[0].summary in text
    assert text.endswith("read_output]")


@pytest.fixture
def survey(home, tmp_path, monkeypatch, capsys):
    """Runs the command, with captured answers in place of hosts. `gone` cannot be reached."""
    config = tmp_path / "ssh_config"
    config.write_text("Host db1 web1 web2 gone\n  HostName 127.0.0.1\n")

    def survey(name, hosts, *options):
        answers, rounds = captured(name)["root"], []

        async def send(sender, host, probes):
            rounds.append(host.name)
            if host.name == "gone":
                raise NotRun("unreachable", "It refused the connection.")
            return {probe: answering(answers[host.name])(probe) for probe in probes}

        monkeypatch.setattr(Sender, "send", send)
        status = main(["survey", "-F", str(config), "-H", hosts, *options])
        assert rounds.count("web1") <= MAX_ROUNDS
        return status, *capsys.readouterr()

    return survey


@pytest.mark.parametrize(
    ("name", "hosts", "status"), [(HEALTHY, "web1", 0), (HEALTHY, "web1,gone", 1), (BROKEN, "web1,gone", 5)]
)
def test_the_exit_status(survey, name, hosts, status):
    assert survey(name, hosts)[0] == status


def test_the_json(survey):
    printed = json.loads(survey(BROKEN, "web1,web2,gone", "--json", "site", "is", "down")[1])
    assert list(printed) == ["findings", "changes", "unchecked"]
    assert printed["findings"][0].keys() == {"hosts", "severity", "summary", "evidence", "next", "command", "inferred"}
    assert (printed["findings"][0]["hosts"], printed["findings"][0]["severity"]) == (["web1", "web2"], "problem")
    assert printed["changes"][0].keys() == {"hosts", "at", "summary"}
    assert printed["unchecked"] == [{"hosts": ["gone"], "what": "everything", "why": "It refused the connection."}]


def test_a_bad_time_is_a_usage_error(survey):
    status, _, errors = survey(HEALTHY, "web1", "--since", "lately")
    assert (status, "is not a time" in errors) == (2, True)
