import os
import threading

from getssh.tui.slash import sessions
from sessions.records import Prompt
from sessions.search import Search
from tests.sessions.incident import save


def save_all(home, *prompts):
    """The first is the newest."""
    for age, prompt in enumerate(prompts):
        os.utime(save(home, [Prompt(prompt)]), (1e9 - age,) * 2)


async def test_a_long_list_says_that_it_is_cut_and_a_search_reaches_past_it(open_app, home, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_LISTED", 2)
    save_all(home, "disk one", "disk two", "disk walrus")
    async with open_app() as user:
        user.send("/sessions")
        await user.question("The newest 2: type to narrow them")
        assert "walrus" not in user.screen
        user.press(*"wal")
        await user.see("disk walrus")
        assert "The newest" not in user.screen


async def test_a_slow_search_shows_what_it_has_and_typing_ends_it(open_app, home, monkeypatch):
    save_all(home, "disk one", "cpu two", "disk three", "disk four")
    go_on, looked, finds = threading.Event(), [], Search.finds

    def slowly(search, journal):
        if "disk three" in journal.read_text():
            go_on.wait(60)
        looked.append(journal.read_text())
        return finds(search, journal)

    monkeypatch.setattr(sessions, "_SLICE", 0)
    monkeypatch.setattr(Search, "finds", slowly)
    async with open_app() as user:
        try:
            user.send("/sessions k")
            await user.see("Searching: 2 older sessions to go", "disk one")
            assert "cpu two" not in user.screen
            user.press("ctrl+u")
            await user.see("cpu two", "disk four")
        finally:
            go_on.set()
        await user.until(lambda: any("disk three" in text for text in looked))
    assert not any("disk four" in text for text in looked)
