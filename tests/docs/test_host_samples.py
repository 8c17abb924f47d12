"""The samples on the pages about hosts, fleets, logs and the survey, made again by the real product."""

import time

import pytest

from tests.docs.manual import shows
from tests.tools.diagnosis.recording import captured, replay
from tools.views import as_text

pytestmark = pytest.mark.slow


def test_a_failed_hop(sshd, printed):
    sshd.add("gate", Port=sshd.closed_port)
    sshd.add("web07", ProxyJump="gate")
    report = printed("exec", "-F", sshd.ssh_config, "-H", "web07", "--", "true")
    shows("failed-hop", report, {f"127.0.0.1:{sshd.closed_port}": "203.0.113.7:22"})


def test_grouped_results(sshd, printed):
    sshd.add(*(f"web{number}" for number in range(1, 7)))
    as_systemctl = "[ $LAB_HOST = web4 ] && { echo inactive; exit 3; }; echo active"
    shows("grouped", printed("exec", "-F", sshd.ssh_config, "-H", "web*", "--", as_systemctl))


def test_a_log_as_patterns(tmp_path, printed):
    def visit(minutes_ago, request, status):
        at = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(noon - minutes_ago * 60))
        return f'10.0.0.1 - - [{at}] "{request} HTTP/1.1" {status} 32 "-" "curl/7.88.1"\n'

    noon = 1_798_286_400
    lines = [visit(minutes, "GET /products", 200) for minutes in range(300, 5, -1)]
    lines += [visit(5 - number / 2, "POST /checkout", 500) for number in range(8)]
    (tmp_path / "access.log").write_text("".join(lines))
    shows("log-patterns", printed("logs", tmp_path / "access.log"))


def test_a_survey_of_recorded_hosts():
    shows("survey", as_text(replay(captured("database-wrong-port")["root"], "checkout returns 502")))
