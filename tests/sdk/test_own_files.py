"""The readers and the output that commands for a user's own files share."""

import os

import pytest

from degenbench import UsageError, Verdict
from degenbench.kit import Document, Output, decode_text, read_file, read_model


def test_a_file_is_read_through_a_link_up_to_its_limit(tmp_path):
    (tmp_path / "file").write_bytes(b"12345")
    (tmp_path / "link").symlink_to("file")
    assert read_file(tmp_path / "link", most_bytes=5) == b"12345"
    with pytest.raises(UsageError, match="link is larger than 4 bytes"):
        read_file(tmp_path / "link", most_bytes=4)


def test_a_pipe_is_read():
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as file:
            file.write(b'{"format": 2}')
        assert read_model(f"/dev/fd/{reader}", Document).format == 2


@pytest.mark.parametrize(
    ("path", "complaint"),
    [("absent", "No such file"), (".", "Is a directory"), ("/dev/zero", "larger than 9 bytes")],
)
def test_what_cannot_be_read_is_a_wrong_call(tmp_path, path, complaint):
    with pytest.raises(UsageError, match=complaint):
        read_file(tmp_path / path, most_bytes=9)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"\xe9", "is not UTF-8"),
        (b'{"format": 1, "format": 2}', "is not valid JSON: .* twice"),
        (b'{"format": []}', "has the wrong shape: format"),
    ],
)
def test_a_file_that_does_not_fit_its_model_is_named(tmp_path, data, complaint):
    (tmp_path / "it.json").write_bytes(data)
    with pytest.raises(UsageError, match=f"it.json {complaint}"):
        read_model(tmp_path / "it.json", Document)


@pytest.mark.parametrize(("data", "text"), [(b"a\xe9", "a\udce9"), (b"\xff\xfea\0b", "a\ufffd")])
def test_damaged_text_is_decoded_only_on_request(data, text):
    assert decode_text(data, strict=False) == text
    with pytest.raises(UnicodeDecodeError):
        decode_text(data)


@pytest.mark.parametrize(
    ("outcome", "code"), [("passed", 0), ("failed", 1), ("unavailable", 3), ("error", 4)]
)
def test_a_verdict_gives_the_exit_code_of_its_outcome(outcome, code):
    assert Output.of_verdict(Verdict(outcome=outcome)).exit_code == code
