import base64
import os

import pytest

from getssh.attachments import MAX_BYTES, load_image, load_text
from getssh.errors import UsageError

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.mark.parametrize(
    ("data", "kind"), [(PNG, "png"), (b"\xff\xd8\xff\xe0", "jpeg"), (b"GIF89a", "gif"), (b"RIFF\n\0\0\0WEBP", "webp")]
)
def test_an_images_type_comes_from_its_content(tmp_path, data, kind):
    (tmp_path / "Panel.JPG").write_bytes(data)
    image = load_image(tmp_path / "Panel.JPG")
    assert (image.media_type, base64.b64decode(image.data), image.name) == (f"image/{kind}", data, "Panel.JPG")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "not a file"),
        (os.mkfifo, "not a file"),
        (lambda path: path.write_text("<svg/>"), "not a PNG, JPEG, GIF or WebP"),
        (lambda path: path.write_bytes(PNG + bytes(MAX_BYTES)), "larger than 20 MiB"),
    ],
)
def test_what_is_not_an_image(tmp_path, make, words):
    make(tmp_path / "a.png")
    with pytest.raises(UsageError, match=words):
        load_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("a=1\n端口=80\n".encode("gbk"), "Line 2 of .* is not UTF-8"),
        ("端口配置".encode("utf-16"), "Line 1 of .* is not UTF-8"),
        (("端" * 1000).encode(), "larger than the 1,000 bytes"),
        (b"\n" * 2000 + b"late", "larger than the 1,000 bytes"),
        (b"x" * 990, "larger than the 1,000 bytes"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
    ],
    ids=["gbk", "utf-16", "cut in a letter", "blank at first", "no room for the heading", "blank"],
)
def test_text_that_cannot_go_whole_is_refused(tmp_path, data, words):
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(UsageError, match=words):
        load_text(str(tmp_path / "a"), str, 1000)
