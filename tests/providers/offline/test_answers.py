"""What the offline provider says of a step's result."""

from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from providers.offline.surroundings import Found, HostAnswer, Step
from tests.providers.offline.conversation import HEALTHY, WEB, Conversation

FULL = Found("db1", "problem", "/srv is full.", ("/srv 100%",), "Free some space.", "df -h /srv")
REFUSED = Found("web01", "problem", "10.0.0.5:5432 refuses connections.", inferred=True)
OLD = Found("web01", "note", "An old unit failed.")
SICK = Step(
    "ok",
    title="2 problems.",
    findings=[FULL, REFUSED, OLD],
    changes=["first", "last"],
    unchecked=["the journal: it needs sudo"],
)
UNSURE = replace(SICK, findings=[Found("db1", "problem", "api crashes. Try sudo.")], asks_again=True)


async def test_the_likeliest_cause_leads():
    assert (await Conversation(SICK).ask("orders fail")).split("\n\n")[:-1] == [
        "**Likeliest cause**, on `db1`: /srv is full.",
        "**Also found**",
        "- `web01` (inferred): 10.0.0.5:5432 refuses connections.",
        "**Evidence for the likeliest cause**",
        "```\n/srv 100%\n```",
        "To see it again: `df -h /srv`",
        "**Next:** Free some space.",
        "**Latest changes**",
        "- last\n- first",
        "**Not checked**",
        "- the journal: it needs sudo",
        'To read what needs root, say "again with sudo".',
    ]


async def test_a_question_in_chinese_is_answered_in_chinese():
    assert (await Conversation(SICK).ask("下单失败")).startswith("**最可能的原因**，在 `db1` 上：")


async def test_with_no_problem_the_surveys_own_verdict_leads():
    step = replace(HEALTHY, findings=[replace(FULL, severity="warning"), OLD])
    answer = await Conversation(step).ask("is anything wrong?")
    assert answer.startswith("No problem was found.\n\n**Worth a look**\n\n- `db1`: /srv is full.\n\n*From")


@pytest.mark.parametrize(
    ("first", "surveys"), [(HEALTHY, 2), (replace(SICK, findings=[REFUSED]), 2), (replace(SICK, findings=[FULL]), 1)]
)
async def test_a_survey_of_one_chosen_host_goes_on_to_the_others_unless_it_settles(first, surveys):
    chat = Conversation(first, SICK, chosen=tuple(WEB))
    assert "/srv is full" in await chat.ask("web01 is slow")
    assert [call["hosts"] for call in chat.calls] == [["web01"], WEB][:surveys]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (replace(HEALTHY, findings=[replace(FULL, summary="The log says why.")], asks_again=True), "The log says why."),
        (Step("denied", asks_again=True), "Try sudo."),
        (Step("failed", title="No host.", answers=[HostAnswer("db1", "failed", note="No sudo.")]), "Try sudo."),
    ],
)
async def test_sudo_is_offered_once_and_the_first_answer_stands_if_it_gives_nothing(second, said):
    chat = Conversation(UNSURE, second, chosen=("db1",))
    assert (await chat.ask("orders fail")).split("\n")[0].endswith(said)
    assert [(call["hosts"], "sudo" in call) for call in chat.calls] == [(["db1"], False), (["db1"], True)]


@pytest.mark.parametrize("first", [replace(UNSURE, asks_again=False), replace(SICK, asks_again=True)])
async def test_sudo_is_not_proposed_where_it_would_run_unasked_or_the_cause_is_known(first):
    chat = Conversation(first, chosen=("db1",))
    await chat.ask("orders fail")
    assert len(chat.calls) == 1


async def test_the_first_survey_stands_if_the_second_is_denied():
    chat = Conversation(replace(SICK, findings=[REFUSED]), Step("denied"), chosen=tuple(WEB))
    assert "refuses connections" in await chat.ask("web01 is slow")


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (Step("denied", "The user denied this step."), "The user denied this step.\n\nApprove it"),
        (
            Step("unreachable", answers=[HostAnswer("db1", "unreachable", note="No route.")]),
            "`db1` (unreachable): No route.",
        ),
        (Step(""), "still running"),
    ],
)
@pytest.mark.parametrize("words", ["db1 is slow", "uptime of db1"])
async def test_a_step_that_gave_nothing_is_no_all_clear(step, said, words):
    assert said in await Conversation(step).ask(words)


async def test_a_plain_answer():
    answers = [
        HostAnswer("db1", "timeout"),
        HostAnswer("web01", "ok"),
        HostAnswer("web02", "ok", "ann pts/0\nbob pts/1\n"),
    ]
    assert (await Conversation(Step("timeout", answers=answers)).ask("who is logged in?")).split("\n\n")[:-1] == [
        "**Logged in**, `db1` (timeout)",
        "**Logged in**, `web01`: Nobody has a terminal session.",
        "**Logged in**, `web02`",
        "```\nann pts/0\nbob pts/1\n```",
    ]


@pytest.mark.parametrize(
    "text", ["[a](http://x) ![b](c) <b>", "`` ` ```\n# head", "`x`` [a](b) `y`", "*a* _b_ \\", "# x", "1. x", "- x"]
)
async def test_text_from_a_host_stays_text(text):
    def structure(answer):
        tokens = MarkdownIt().parse(answer)
        kinds = [each.type for token in tokens for each in (token, *(token.children or ()))]
        return [kind for kind in kinds if kind not in ("text", "code_inline")]

    def step(text):
        found = Found("db1", "problem", text, (text,), text, text)
        return Step("ok", title="Bad.", findings=[found, found], changes=[f"db1: {text}"], unchecked=[f"db1: {text}"])

    for words in ("it is slow", "show the logs"):
        odd, plain = [await Conversation(step(each), chosen=("db1",)).ask(words) for each in (text, "word")]
        assert structure(odd) == structure(plain)
