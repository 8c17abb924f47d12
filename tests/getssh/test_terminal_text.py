import random
import unicodedata

import pytest

from getssh.terminal_text import printable, visible


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m\r\n", "red\n"),
        ("a\x1b]0;title\x07b", "ab"),
        ("a\x1b]0;never ends\nb", "a␛]0;never ends\nb"),
        ("safe\rrm", "safe␍rm"),
        ("\x9b2J \u202egpj.exe", "<U+009B>2J <U+202E>gpj.exe"),
        ("磁盘\t[/srv] é", "磁盘\t[/srv] é"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("ls\x1b[8m; rm x", "ls␛[8m; rm x"),
        ("l\u200bs\u00a0-l\u3164\ufe0f", "l<U+200B>s<U+00A0>-l<U+3164><U+FE0F>"),
        ("grep 错误\tlog\nls\r", "grep 错误␉log\nls␍"),
    ],
)
def test_visible(command, shown):
    assert visible(command) == shown


def test_no_mix_of_pieces_leaves_a_control_character():
    pieces = ["\x1b", "[", "]", "m", "0", ";", "\x07", "\\", "\r", "\n", "\x9b", "\u202e", "\x7f", "\udc80", "P"]
    generator = random.Random(7)
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=12))
        for shown in (printable(text), visible(text)):
            assert not {unicodedata.category(character) for character in shown.replace("\n", "")} & {"Cc", "Cf", "Cs"}
