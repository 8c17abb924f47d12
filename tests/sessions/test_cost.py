import json
import subprocess
from datetime import datetime

import pytest

from providers.blocks import Origin, Usage
from sessions.cost import totals
from sessions.records import Prompt, Spent
from tests.lab.programs import GETSSH
from tests.sessions.incident import ORIGIN, replied, save

OFFLINE = replied(origin=Origin("offline", "offline", "", "no-model"), cost=0.0)
USAGE = Usage(input=1200, cached=800, cache_write=100, output=50)
PRICED = replied(usage=USAGE, cost=0.002)


@pytest.mark.parametrize(
    ("records", "dollars", "description"),
    [
        ([Prompt("hi")], 0, "no tokens, $0.00"),
        ([OFFLINE], 0, "no tokens, $0.00"),
        ([OFFLINE, PRICED], 0.002, "1,200 in (800 cached), 50 out, $0.0020"),
        ([PRICED, Spent(ORIGIN, Usage(input=300, output=10), 2.0)], 2.002, "1,500 in (800 cached), 60 out, $2.00"),
        ([replied(usage=USAGE)], None, "1,200 in (800 cached), 50 out, cost unknown"),
        ([replied()], None, "tokens unknown, cost unknown"),
        ([PRICED, replied()], None, "1,200+ in (800+ cached), 50+ out, at least $0.0020"),
    ],
)
def test_unknown_stays_unknown(records, dollars, description):
    assert totals(records).dollars == dollars
    assert totals(records).describe() == description


def cost(*arguments):
    return subprocess.run([GETSSH, "cost", *arguments], capture_output=True, text=True)


def test_cost_by_day_and_model_survives_bad_files(home):
    monday, tuesday = datetime(2026, 3, 2, 23, 59).timestamp(), datetime(2026, 3, 3, 0, 1).timestamp()
    other = Origin("lab", "openai", "", "small\x1b[2J")
    first = save(home, [replied(usage=USAGE, cost=0.5, at=monday), replied(usage=USAGE, cost=0.25, at=tuesday)])
    save(home, [replied(usage=USAGE, cost=1.0, at=tuesday), replied(origin=other, at=tuesday)])
    (home / "sessions/empty.jsonl").touch()
    (home / "sessions/folder.jsonl").mkdir()

    report = json.loads(cost("--json").stdout)
    assert [(row["day"], row["provider"], row["input"], row["dollars"]) for row in report["rows"]] == [
        ("2026-03-02", "work", 1200, 0.5),
        ("2026-03-03", "lab", None, None),
        ("2026-03-03", "work", 2400, 1.25),
    ]
    assert (report["total"]["dollars"], report["total"]["cache_write"], len(report["problems"])) == (None, 300, 2)

    table = cost()
    assert table.returncode == 0
    assert "at least $1.75" in table.stdout
    assert "\x1b" not in table.stdout
    assert "empty.jsonl" in table.stderr
    assert json.loads(cost(first.stem, "--json").stdout)["total"]["dollars"] == 0.75
    assert cost("empty").returncode == 2


def test_no_sessions():
    assert cost().stdout == "No request has been made yet.\n"
