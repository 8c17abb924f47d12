"""What lab hosts answered to a survey, kept so that its reasoning can be tested with no host.

After a change to the probes, record them anew, as root:  python -m tests.tools.diagnosis.recording [NAME...]
"""

import contextlib
import io
import json
import lzma
import os
import re
import sys
from dataclasses import astuple
from pathlib import Path
from unittest import mock

from benchmarks.incidents.faults import load
from benchmarks.incidents.stack import booted
from getssh.cli.main import main
from tools.diagnosis import report, survey
from tools.diagnosis.host import Host
from tools.diagnosis.probes import Answer
from tools.diagnosis.sender import Sender
from tools.output.masking import Masker

CAPTURES = Path(os.environ.get("SURVEY_CAPTURES", Path(__file__).with_name("captures")))
LOGINS = ("ops", "root")
DAY = 86_400


def key(probe):
    return json.dumps([probe.name, dict(probe.arguments)])


def captured(name):
    """By login, host and probe."""
    return json.loads(lzma.decompress((CAPTURES / f"{name}.json.xz").read_bytes()))


def answering(answers):
    def answer_to(probe):
        lines, *rest = answers.get(key(probe), [()])
        return Answer(tuple(lines), *rest)

    return answer_to


def examined(name, answer_to, *, among_peers=False, is_container=False):
    """A host after all its rounds. `answer_to` takes a probe."""
    host = Host(name, Masker().mask, DAY, among_peers, is_container=is_container)
    survey.begin(host)
    while probes := host.next_round():
        host.take({probe: answer_to(probe) for probe in probes})
    return host


def replay(hosts, symptom):
    def on(name):
        then = int(hosts[name]['["identity", {}]'][0][0].split()[1])
        with mock.patch("time.time", lambda: then):
            return examined(name, answering(hosts[name]), among_peers=len(hosts) > 1)

    surveyed = [on(name) for name in hosts]
    survey.compare(surveyed)
    return report.findings_of(surveyed, {}, symptom, Masker().mask)


def record(lab, login):
    hosts, send = {name: {} for name in lab.hosts}, Sender.send

    async def noting(self, host, probes):
        answers = await send(self, host, probes)
        hosts[host.name] |= {key(probe): astuple(answer) for probe, answer in answers.items()}
        return answers

    home = mock.patch.dict(os.environ, GETSSH_HOME=str(lab.folder / "getssh"))
    with home, mock.patch.object(Sender, "send", noting), contextlib.redirect_stdout(io.StringIO()):
        main(["survey", "-F", str(lab.ssh_config(login)), "-H", ",".join(lab.hosts)])
    return hosts


def record_fault(fault):
    with booted(fault.stack) as stack:
        stack.inject(fault)
        with stack.visitors():
            logins = {login: record(stack.lab, login) for login in LOGINS}
    CAPTURES.mkdir(exist_ok=True)
    text = re.sub(r",lowerdir=\S*", "", json.dumps(logins))  # a host's root mount names this machine's folders
    (CAPTURES / f"{fault.name}.json.xz").write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    faults = load([Path(each) for each in sys.argv[1:] if each.endswith(".toml")])
    names = [each for each in sys.argv[1:] if each in faults]
    for name in names or [path.name.partition(".")[0] for path in sorted(CAPTURES.iterdir())]:
        record_fault(faults[name])
