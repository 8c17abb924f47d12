"""Typing, waiting and reading."""

import stat
import subprocess
import sys

from tests.lab.driver import gated
from tests.lab.provider_server import Fail, Say, run

LINES = "\n\n".join(f"Paragraph {number}." for number in range(60))


def test_the_first_paint_needs_only_textual():
    heavy = ["pydantic", "markdown_it", "httpx", "asyncssh", "keyring", "getssh.agent.agent", "sessions.records"]
    light = "getssh.cli.main, getssh.tui.launch, getssh.tui.app"
    script = f"import sys, {light}; print([m for m in {heavy} if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_the_shell_parser_waits_for_the_first_step():
    script = "import sys, getssh.tui.controller; sys.exit('tools.policy.analysis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_what_is_sent_while_loading_is_kept(open_app, model):
    async with open_app(loaded=False) as user:
        user.send("early")
        user.press(*"draft")
        await user.see("❯ early", "Done.", "❯ draft")


async def test_messages_during_a_turn_go_into_its_next_request(open_app, model):
    model.script(Say("First.", hold="finish"), "Second.")
    async with open_app() as user:
        for text in ("one", "two", "three"):
            user.send(text)
        await user.see("First.", "❯ two", "❯ three")
        model.release()
        await user.finish("Second.")
    assert len(model.requests) == 2
    assert all(text in model.requests[1].text for text in ("two", "three"))


async def test_a_message_that_waits_for_a_job_returns_after_a_cancel(open_app, model, tmp_path):
    model.script(run(gated(tmp_path), background=True))
    async with open_app(allow="all") as user:
        user.send("go")
        await user.finish("Done.", "1 job")
        user.app.controller.run(user.agent.wait_for(user.agent.steps.jobs[0].id))
        user.send("and then?")
        await user.see("Waiting for the job", "queued: and then?")
        user.press("escape")
        await user.finish("Cancelled.", "1 job")
        assert user.app.composer.text == "and then?"
        (tmp_path / "go").touch()
        await user.see_no("1 job")


async def test_a_step_goes_to_the_background_and_its_end_wakes_the_model_and_the_user(open_app, model, home, tmp_path):
    model.configure(home, top=f'notify_command = "echo >>{tmp_path}/notified"')
    model.script(run(gated(tmp_path), why="Migrate $(touch made)"), "Going on.", "It has ended.")
    async with open_app(allow="all") as user:
        user.send("go")
        await user.see("Ctrl+N background")
        user.press("ctrl+n")
        await user.finish("Going on.", "1 job")
        (tmp_path / "go").touch()
        await user.finish("go-ended", "It has ended.")
        await user.until(lambda: (tmp_path / "notified").exists() and (tmp_path / "notified").read_text())
    assert (tmp_path / "notified").read_text() == "getssh: Migrate $(touch made) on local: ok\n"


async def test_a_followed_log_runs_until_it_is_stopped_and_holds_up_no_message(open_app, model, tmp_path):
    (log := tmp_path / "log").write_text("first line\n")
    async with open_app() as user:
        user.send(f"!tail -f {log}")
        await user.see("│ first line")
        assert user.agent.steps.running[0].timeout == 24 * 3600
        user.send("hello")
        await user.see("Done.")
        user.press("escape")
        await user.finish("cancelled")


async def test_one_key_asks_again_and_reruns_nothing(open_app, model, tmp_path):
    model.script(run(f"echo x >> {tmp_path}/ran"), Fail("billing"), "Recovered.")
    async with open_app(allow="changes") as user:
        user.send("go")
        await user.finish("Ctrl+R asks the model again")
        user.press("ctrl+r")
        await user.finish("Recovered.")
    assert (tmp_path / "ran").read_text() == "x\n"


async def test_esc_ends_the_retry_countdown(open_app, model):
    model.script(Fail("rate_limit", retry_after=50))
    async with open_app() as user:
        user.send("go")
        await user.see("Retry 1 in 4")
        user.press("escape")
        await user.finish("Cancelled.")
    assert len(model.requests) == 1


async def test_a_refused_message_is_given_back(open_app, provider_server, home):
    provider_server.configure(home, context_window=8000)
    async with open_app() as user:
        user.paste("word " * 50_000)
        await user.see("Not pasted")
        user.paste("word " * 5_000)
        user.press("enter")
        await user.finish("the limit is")
        assert user.app.composer.text == "word " * 5_000


async def test_thinking_streams_folded_and_nothing_ticks_when_idle(open_app, model):
    model.script(Say("Answer.", "An early line.\nThe latest line.", hold="thinking"))
    async with open_app() as user:
        user.send("go")
        await user.see("▸ Thinking", "The latest line.")
        assert "An early line." not in user.screen
        user.press("ctrl+t")
        await user.see("An early line.")
        model.release()
        await user.finish("▾ Thought", "An early line.", "Answer.")
        line = next(number for number, text in enumerate(user.screen.splitlines()) if "Thought" in text)
        await user.pilot.click(offset=(4, line))
        await user.see_no("An early line.")
        assert user.app.controller._frame is None


async def test_the_scroll_position_holds_while_text_streams(open_app, model):
    model.script(Say(LINES, hold="finish"), LINES.replace("Paragraph", "Later"))
    async with open_app() as user:
        user.send("one")
        user.send("two")
        await user.see("Paragraph 59.")
        user.press("pageup", "pageup")
        await user.see("↓ more")
        before = user.screen.splitlines()[:18]
        model.release()
        await user.until(lambda: len(model.requests) == 2)
        await user.finish()
        assert user.screen.splitlines()[:18] == before
        user.press("ctrl+end")
        await user.see("Later 59.")


async def test_search_unfolds_what_it_finds(open_app, model):
    model.script(Say(thinking="A Needle thought.\nMore.", calls=[run("seq 100 | sed s/^50$/nee''dle/")]), LINES)
    async with open_app(allow="all") as user:
        user.send("go")
        await user.finish("Paragraph 59.")
        user.press("ctrl+f")
        await user.answer("Find")
        user.paste("needle")
        await user.see("│ needle", "│ 51")
        user.press("enter")
        await user.see("A Needle thought.")
        user.press("x")
        await user.see("no match")


async def test_the_viewer_has_all_the_output_of_each_host(open_app, model, sshd):
    sshd.add("web1", "web2")
    async with open_app(ssh_config=sshd.ssh_config, allow="all") as user:
        user.send("!@web1,web2 seq 30000 | sed s/^/$LAB_HOST-/")
        await user.finish("more lines (Ctrl+O)")
        user.press("ctrl+o")
        await user.see("all hosts")
        user.press("tab", "tab")
        await user.see("web2 · step 1 of 1", "web2-1\n")
        user.press("/")
        await user.see("Find")
        user.paste("web2-15000")
        await user.see("web2-15001")
        user.press("ctrl+q")
        await user.until(lambda: user.app.return_code == 0)


async def test_an_own_command_is_shared_with_the_model(open_app, model):
    async with open_app() as user:
        user.send("!echo $((6 * 7))")
        await user.finish("│ 42")
        user.send("and so?")
        await user.finish("Done.")
    assert "42" in model.requests[0].text


async def test_history_is_private_masked_and_outlasts_damage(open_app, model, home):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    async with open_app() as user:
        user.press(*"two", "ctrl+j")
        user.send(f"lines {secret}")
        await user.finish("Done.")
    assert stat.S_IMODE((home / "history").stat().st_mode) == 0o600
    assert secret not in (home / "history").read_text()
    with (home / "history").open("ab") as file:
        file.write(b'7\n{}\n{"session": "a", "text": 7}\n{"torn\xff\n')
    async with open_app() as user:
        user.press(*"draft", "up")
        await user.until(lambda: user.app.composer.text.startswith("two\nlines "))
        user.press("down")
        await user.until(lambda: user.app.composer.text == "draft")


async def test_a_command_that_held_a_secret_cannot_be_recalled_with_its_placeholder(open_app, model):
    async with open_app() as user:
        user.send("!echo plain")
        await user.finish("│ plain")
        user.send("!echo DB_PASSWORD=fake-pw-123")
        await user.finish("│ DB_PASSWORD=")
        user.press("up")
        await user.until(lambda: user.app.composer.text)
        assert user.app.composer.text == "!echo plain"


async def test_completion(open_app, provider_server, home):
    provider_server.configure(home, tables='[groups]\nweb = ["web[01-03]"]')
    async with open_app() as user:
        user.press(*"check @w")
        await user.see("group of 3 hosts", "@web03")
        user.press("down", "tab", *"now")
        await user.until(lambda: user.app.composer.text == "check @web01 now")
        user.press("ctrl+c")
        await user.see_no("check @web01")
        user.send("/cos")
        await user.see("Last turn")


async def test_undoing_a_tall_paste(open_app):
    async with open_app() as user:
        user.paste("line\n" * 30 + "last")
        await user.see("last")
        user.press("ctrl+underscore", *"short")
        await user.see("❯ short")
