import random

import pytest

from sessions import search
from sessions.listing import delete_session, list_sessions, rename_session
from sessions.records import Marked, Prompt
from tests.sessions.incident import save, step


def found(home, words):
    return {session.path for session in list_sessions(home / "sessions", words)}


@pytest.mark.parametrize("seconds", [0, 60], ids=["skimmed", "indexed"])
def test_a_session_is_found_by_any_parts_of_its_words(tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(search, "INDEX_SECONDS", seconds)
    choose = random.Random(1)
    pieces = [
        "Straße",
        "STRASSE",
        'say "no"',
        "C:\\tmp",
        "磁盘满了",
        "a\tb\u3000c\nd",
        "\x1b[0m",
        "\udcff",
        "İ",
        "web01",
    ]
    texts = ["".join(choose.choices(pieces, k=3)) for _ in range(12)]
    paths = [save(tmp_path, [Prompt(text), Marked("call", "host", "launch", {"path": "unsaid"})]) for text in texts]
    for _ in range(60):
        start = choose.randrange(len(text := choose.choice(texts)))
        words = text[start : start + choose.randint(1, 9)].upper()
        assert found(tmp_path, words) == {
            path
            for path, text in zip(paths, texts, strict=True)
            if all(word in f"{path.stem} {text}".casefold() for word in words.casefold().split())
        }
    assert (found(tmp_path, "unsaid"), found(tmp_path, paths[0].stem)) == (set(), {paths[0]})


def test_only_what_a_journal_has_gained_is_read_again(tmp_path, monkeypatch):
    path = save(tmp_path, step("run", "web1", {"command": "df"}, output="giraffe"))
    with path.open("ab") as file:
        file.write(b'{"type":"prompt","text":"to')
    assert (found(tmp_path, "giraffe"), found(tmp_path, "walrus")) == ({path}, set())
    rename_session(path, "Walrus")
    read, texts = [], search.texts
    monkeypatch.setattr(search, "texts", lambda record: read.append(record.type) or texts(record))
    assert search.Search(path.parent, "giraffe walrus").finds(path)
    assert search.Search(path.parent, "web1").finds(path)
    assert read == ["title"]


def test_words_go_with_their_session_and_with_a_line_that_is_scrubbed(tmp_path):
    deleted, removed, scrubbed = (save(tmp_path, [Prompt("giraffe")]) for _ in range(3))
    assert len(found(tmp_path, "giraffe")) == 3
    index = tmp_path / "sessions" / search.INDEX
    assert {path.stat().st_mode & 0o077 for path in [index, *index.iterdir()]} == {0}
    delete_session(deleted)
    assert not (index / deleted.stem).exists()
    removed.unlink()
    scrubbed.write_bytes(scrubbed.read_bytes().replace(b"giraffe", b"x"))
    assert found(tmp_path, "giraffe") == set()
    assert [b"giraffe" in path.read_bytes() for path in index.iterdir()] == [False]


def test_a_cache_that_is_damaged_or_cannot_be_written_changes_no_answer(tmp_path):
    path = save(tmp_path, [Prompt("giraffe")])
    index = path.parent / search.INDEX
    index.touch()
    assert found(tmp_path, "giraffe") == {path}
    index.unlink()
    index.mkdir()
    (index / path.stem).write_bytes(b"\0" * 50)
    assert found(tmp_path, "giraffe") == {path}
