import tracemalloc
from contextlib import closing

import pytest

from sessions import codec, shelf
from sessions.journal import Journal, read_records
from sessions.records import HostOutput, Result
from tools.views import Code

STEPS, HOSTS, BYTES = 40, 10, 20_000


@pytest.fixture(autouse=True)
def little_is_recent(monkeypatch):
    monkeypatch.setattr(shelf, "RECENT_BYTES", 1)


def result(number):
    hosts = tuple(HostOutput(f"web{n}", "ok", 0, f"{number} {n} é ".ljust(BYTES), f"note {n}") for n in range(HOSTS))
    return Result(f"call{number}", "ok", hosts, f'{number},"report":"', "facts", views=(Code(f"{number}"),), at=1.0)


def memory_of(work):
    tracemalloc.start()
    try:
        return work(), *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_old_output_stays_on_disk_and_reads_as_it_was(tmp_path):
    def write():
        with closing(Journal.create(tmp_path, "ops")) as journal:
            for number in range(STEPS):
                journal.append(result(number))
        return journal

    written, _, peak = memory_of(write)
    opened, _, peak_of_opening = memory_of(lambda: Journal.open(written.path))
    assert max(peak, peak_of_opening) < STEPS * HOSTS * BYTES / 4
    expected = list(map(result, range(STEPS)))
    assert written.records[1:] == read_records(written.path)[0][1:] == expected
    written.path.unlink()
    with closing(opened):
        assert list(map(codec.encode, opened.records[1:])) == list(map(codec.encode, expected))
    assert not hasattr(opened.records[1], "reprot")


@pytest.mark.parametrize("cut", [1, 30], ids=["newline", "record"])
def test_results_after_a_torn_line_are_found_again(tmp_path, cut):
    with closing(Journal.create(tmp_path, "ops")) as journal:
        journal.append(result(0))
    journal.path.write_bytes(journal.path.read_bytes()[:-cut])
    with closing(Journal.open(journal.path)) as journal:
        for number in 1, 2, 3:
            journal.append(result(number))
        assert journal.records[1:] == [result(number) for number in range(0 if cut == 1 else 1, 4)]
