import pytest

from getssh.tui.questions import dock
from getssh.tui.slash.attach import _file_name

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


async def test_files_go_masked_with_the_next_message_only(open_app, provider_server, home, tmp_path):
    provider_server.configure(home)
    (tmp_path / "a b.conf").write_text(f"\ufeffport=80\r\ntoken {TOKEN}\r\n")
    (tmp_path / "binary").write_bytes(b"\0\1")
    (tmp_path / "long").write_text("a line\n" * 10_000)
    async with open_app(size=(160, 40)) as user:
        for name, said in ("binary", "not UTF-8 text"), ("long", "is larger than"), ("a\\ b.conf", "1 file attached"):
            user.send(f"/file {tmp_path}/{name}")
            await user.see(said)
        user.send("look")
        await user.finish(f"+ file {tmp_path}/a b.conf", "Done.")
        assert "attached" not in user.screen
    sent = provider_server.requests[0].text
    assert "a b.conf ===\nport=80\ntoken [masked" in sent and TOKEN not in sent


@pytest.mark.parametrize(("name", "key"), [("site.key", "n"), ("link", "n"), ("site.key", "y")])
async def test_a_secret_file_is_sent_only_after_a_yes(open_app, model, tmp_path, name, key):
    (tmp_path / "site.key").write_text("bareword\n")
    (tmp_path / "link").symlink_to("site.key")
    async with open_app() as user:
        user.send(f"/file {tmp_path}/{name}")
        await user.answer("Attach a secret file?", key)
        await user.see_no("Attach a secret file?")
        if key == "y":
            await user.see("1 file attached")
        user.send("look")
        await user.finish("Done.")
    assert ("bareword" in model.requests[0].text) == (key == "y")


async def test_a_sentence_typed_after_the_command_attaches_no_secret_file(open_app, model, tmp_path, monkeypatch):
    monkeypatch.setattr(dock, "WORD_GAP", 0.3)
    (tmp_path / "site.key").write_text("bareword\n")
    async with open_app() as user:
        user.send(f"/file {tmp_path}/site.key")
        await user.answer("Attach a secret file?", *"you")
        await user.until(lambda: user.app.composer.text == "you" or not user.app.dock.panels)
        assert not user.app.dock.panels[-1].answer.done()


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (r"app\(1\).log", "app(1).log"),
        (r"bob\'s\ R\&D", "bob's R&D"),
        (r"bob's\ notes", "bob's notes"),
        ("'a  b'", "a  b"),
        (r"srv\x2ddata.mount", r"srv\x2ddata.mount"),
    ],
)
def test_a_dropped_name_loses_its_quoting(typed, name):
    assert _file_name(typed) == name
