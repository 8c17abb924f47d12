"""Which keys answer a question, and which are the composer's. Keys carry their own times, so load does not matter."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from textual import events

from getssh.tui.questions import dock
from getssh.tui.questions.inputs import Choice
from sessions.records import Decision
from tests.lab.provider_server import Say, run


def allowed(user):
    return [record.allowed for record in user.agent.records if isinstance(record, Decision)]


def press(user, *script):
    """Keys, and between them the seconds that pass."""
    at = time.monotonic()
    for item in script:
        if isinstance(item, str):
            event = events.Key(item, item if len(item) == 1 else " " if item == "space" else None)
            event.time = at
            user.app.post_message(event)
        else:
            at += item


async def settle(user, text):
    """Wait until the keys have arrived, none is held, and the composer has this text."""
    user.app.call_later((arrived := asyncio.Event()).set)
    await arrived.wait()
    await user.until(lambda: user.app.dock._held is None and user.app.composer.text == text, repr(text))


@pytest.fixture
def card(open_app, model, monkeypatch):
    """The app, with a card that appeared over this draft."""
    monkeypatch.setattr(dock, "KEY_REPEAT", 0.1)
    monkeypatch.setattr(dock, "WORD_GAP", 0.3)
    monkeypatch.setattr(dock, "PAUSE", 0.7)
    monkeypatch.setattr(dock, "PAUSE_IN_DRAFT", 60)

    @asynccontextmanager
    async def card(draft=""):
        model.script(Say(calls=[run("uptime")], hold="finish"))
        async with open_app() as user:
            user.send("go")
            await user.until(model.holding.is_set)
            user.press(*draft)
            await user.until(lambda: user.app.composer.text == draft)
            model.release()
            await (user.see("You are typing") if draft else user.question("uptime"))
            await user.until(lambda: user.app.dock.panels[-1].keys.drawn_at < time.monotonic())
            yield user

    return card


@pytest.mark.parametrize(
    ("draft", "keys", "left"),
    [
        ("", ["y"], ""),
        ("", ["y", "enter"], ""),
        ("", [*"yes", "enter"], ""),
        ("", ["y", 0.2, "y"], ""),
        ("check ", [0.5, "y", 0.2, "y"], "check "),
        ("y", [0.5, "y"], ""),
        ("why", [0.5, "y", 0.5, "y", 0.5, "y"], "why"),
    ],
)
async def test_an_answer_is_taken_and_leaves_no_letters(card, draft, keys, left):
    async with card(draft) as user:
        press(user, *keys)
        await user.finish("Done.")
        assert (allowed(user), user.app.composer.text) == ([True], left)


@pytest.mark.parametrize(
    ("draft", "keys", "text"),
    [
        ("", [-60, "y"], "y"),
        ("", [*"you"], "you"),
        ("", [*"yes", "space", *"but"], "yes but"),
        ("", [*"abort"], "abort"),
        *(("", [word[0], 0.2, *word[1:]], word) for word in ("does", "explain", "tell", "need", "must")),
        ("", ["d", 0.2, "d", 0.2, "space"], "dd "),
        ("", ["y", 0.03, "y", 0.03, "y", 0.03, "y"], ""),
        ("wh", [0.5, "y"], "why"),
        ("can ", [1, "y", 0.5, "o", 0.5, "u"], "can you"),
    ],
)
async def test_typing_is_no_answer(card, draft, keys, text):
    async with card(draft) as user:
        press(user, *keys)
        await settle(user, text)
        assert not user.app.dock.panels[-1].answer.done()


@pytest.mark.parametrize("letter", "ya")
async def test_esc_takes_back_a_letter_that_is_held(card, letter):
    async with card() as user:
        press(user, letter, "escape")
        await user.finish("Cancelled.")
        assert True not in allowed(user)


@pytest.mark.parametrize(("keys", "text"), [(["n", 0.5, "n"], ""), ([*"now"], "now")])
async def test_an_answer_pressed_again_is_dropped_unless_it_begins_a_word(card, monkeypatch, keys, text):
    async with card() as user:
        monkeypatch.setattr(dock, "PAUSE", 60)
        user.press("n")
        await user.finish("Done.")
        press(user, *keys)
        await settle(user, text)


async def test_sending_the_draft_ends_the_wait(card, model):
    async with card("why") as user:
        user.press("enter")
        await user.answer("y approve", "y")
        await user.until(lambda: len(model.requests) == 3)
        assert model.requests[1].prompt.endswith("why")


async def test_no_frame_can_show_two_questions(card):
    async with card() as user:
        shown = user.app.dock
        counts = []

        async def watch(condition):
            while not condition():
                counts.append(len(shown.displayed_children))
                await asyncio.sleep(0)

        second = Choice("Another?", "", {"y": "yes"})
        asking = asyncio.create_task(user.app.controller.ask(second))
        await watch(lambda: second.has_focus)
        second.resolve("y")
        await watch(lambda: not second.is_attached)
        assert (await asking, max(counts)) == ("y", 1)
