"""What is merged and what stays apart, and what counts as new or surging."""

import json

from tests.tools.diagnosis.logs.reducing import counts, patterns, reduced
from tools.diagnosis.logs.patterns import find_patterns
from tools.diagnosis.logs.times import iso

START = 1_700_000_000
HOUR = 3600


def timed(*streams):
    """Each stream is a message and the seconds at which it was written."""
    lines = sorted((second, message) for message, seconds in streams for second in seconds)
    return "".join(f"{iso(START + second)} {message}\n" for second, message in lines)


def test_values_and_names_are_blanked():
    log = "".join(
        f"took {n}.5 {'ms' if n % 2 else 's'} for 10.0.0.{n}:80 at /srv/{name} user={name} mode=fast\n"
        f"mail for {name} was sent\n用户{n}登录失败\n"
        for n, name in enumerate(["ann", "bob", "cyd", "dee"])
    )
    assert counts(log) == {
        "took <*> for <*> at <*> user=<*> mode=fast": 4,
        "mail for <*> was sent": 4,
        "用户<*>登录失败": 4,
    }


def test_a_span_is_one_value_in_any_unit():
    assert counts("call took 1.5ms\ncall took 812.3µs\ncall took 9 μs\n") == {"call took <*>": 3}


def test_what_says_how_things_went_stays_apart():
    lines = [f"the nightly backup job {word}" for word in ("ran", "began", "waits", "sleeps", "failed")]
    lines += ["result=ok for job", "result=failed for job", "link is up", "link is down"]
    lines += [f"Feb 29 12:00:07 web1 {name}[7]: exited" for name in ("app1", "app2")]
    lines += [f"Feb 29 12:00:07 web1 systemd[1]: {name}.service: Failed." for name in ("app1", "app2")]
    found = counts("\n".join(lines))
    assert found.pop("the nightly backup job <*>") == 4
    assert list(found.values()) == [1] * 9


def test_http_errors_stay_apart_by_status():
    line = '10.0.0.1 - - [29/Feb/2024:04:00:07 +0000] "GET /{} HTTP/1.1" {} 12 "-" "{}"\n'
    log = "".join(line.format(page, status, page) for page in ("a", "b/c") for status in (200, 304, 404, 502))
    assert list(counts(log).items()) == [("GET <*> HTTP 502", 2), ("GET <*> HTTP 2xx/3xx", 4), ("GET <*> HTTP 404", 2)]


def test_json_lines_are_known_by_level_message_and_error():
    records = [{"time": START * 1000, "level": 30, "msg": f"served {n}", "who": "x" * n} for n in range(300)]
    records += [{"level": level, "msg": "query", "error": "timed out"} for level in (40, 50)]
    records += [{"level": "error", "msg": "query", "error": "拒绝连接"}]
    assert counts("\n".join(map(json.dumps, records))) == {
        "info served <*>": 300,
        "warn query: timed out": 1,
        "error query: timed out": 1,
        "error query: 拒绝连接": 1,
    }


DAY = timed(
    ("INFO served", range(0, 24 * HOUR, 60)),
    ("ERROR the usual complaint", range(0, 24 * HOUR, 600)),
    ("INFO once at teatime", [16 * HOUR]),
    ("INFO the backup ran", range(0, 12 * HOUR, HOUR)),
    ("WARN retrying", [*range(0, 24 * HOUR, 900), *range(24 * HOUR - 300, 24 * HOUR, 2)]),
    ("ERROR pool exhausted", range(24 * HOUR - 400, 24 * HOUR, 100)),
)


def test_new_and_surging_come_first_with_or_without_since():
    for since in (0, START + 23 * HOUR):
        found = [(pattern.text, pattern.new, pattern.surging) for pattern in patterns(DAY, since=since)]
        assert found[:4] == [
            ("ERROR pool exhausted", True, False),
            ("WARN retrying", False, True),
            ("ERROR the usual complaint", False, False),
            ("INFO served", False, False),
        ]
        assert not any(new or surging for _, new, surging in found[4:])


def test_nothing_is_new_for_lack_of_an_earlier_log():
    assert [pattern.text for pattern in patterns(DAY, since=START - HOUR) if pattern.new] == ["ERROR pool exhausted"]


def test_what_began_days_before_the_logs_end_is_not_new():
    log = timed(("INFO served", range(0, 500 * HOUR, HOUR)), ("ERROR old news", range(450 * HOUR, 500 * HOUR, HOUR)))
    assert not any(pattern.new for pattern in patterns(log))


def test_a_log_with_no_times_goes_by_its_order():
    found = patterns("served 1\n" * 100 + "out of luck\n", since=START)
    assert [(pattern.count, pattern.new, pattern.first) for pattern in found] == [(1, True, None), (100, False, None)]


def test_what_stopped_is_told_on_request():
    *_, stopped = find_patterns({"web1": reduced(DAY, since=START + 23 * HOUR, search="backup")}, stopped=True)
    assert (stopped.count, stopped.before, stopped.last_before) == (0, 12, START + 11 * HOUR)


def test_hosts_share_a_pattern_and_the_example_is_the_first():
    line = "2024-02-29T12:00:0{}+0000 {} app[1]: lost 10.0.0.{}"
    logs = {host: reduced(line.format(n, host, n)) for host, n in (("alpha", 5), ("beta", 2))}
    [pattern] = find_patterns(logs)
    assert (pattern.text, pattern.program, pattern.hosts) == ("app: lost <*>", "app", ("alpha", "beta"))
    assert (pattern.example, pattern.latest) == (line.format(2, "beta", 2), line.format(5, "alpha", 5))
