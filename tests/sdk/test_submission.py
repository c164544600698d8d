import os

import pytest

from degenbench._model import submission as _submission
from degenbench.kit import Mismatch, Submission


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "submission").mkdir()
    return tmp_path / "submission"


@pytest.mark.parametrize(
    ("make", "path", "hint"),
    [
        (lambda at: None, "a", "a is missing"),
        (lambda at: at.symlink_to("../secret"), "a", "is a link"),
        (lambda at: at.symlink_to(".."), "a/secret", "links are not followed"),
        (os.mkfifo, "a", "is a special file"),
        (os.mkdir, "a", "is a folder"),
        (lambda at: at.write_bytes(bytes(11)), "a", "the limit is 10"),
        (lambda at: None, "../secret", "not a plain relative path"),
        (lambda at: None, "/etc/passwd", "not a plain relative path"),
        (lambda at: None, "a\0", "not a plain relative path"),
        (lambda at: None, "\ud800", "cannot be the name"),
        (lambda at: None, "a" * 300, "cannot be read"),
    ],
)
def test_only_plain_files_inside_are_read(folder, make, path, hint):
    make(folder / "a")
    with pytest.raises(Mismatch, match=hint):
        Submission(folder).read_bytes(path, most_bytes=10)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_editors_save_it(folder, encoding):
    (folder / "a").write_bytes('{\r\n"é": 1}\r\n\r\n'.encode(encoding))
    assert Submission(folder).read_json("a") == {"é": 1}


@pytest.mark.parametrize(
    ("data", "hint"),
    [
        (b'{"a": 1, "a": 2}', "appears twice"),
        (b"[NaN]", "not a JSON value"),
        (b"[" * 200_000, "nested too deeply"),
        (b'"\xe9"', "not UTF-8"),
        (b"{} {}", "not valid JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_that_is_refused(folder, data, hint):
    (folder / "a").write_bytes(data)
    with pytest.raises(Mismatch, match=hint):
        Submission(folder).read_json("a")


def test_walk_lists_links_without_following_them(folder):
    (folder / "d").mkdir()
    (folder / "d/up").symlink_to("../..")
    os.mkfifo(folder / "pipe")
    found = {entry.path: (entry.kind, entry.target) for entry in Submission(folder).walk()}
    assert found == {"d": ("folder", None), "d/up": ("link", "../.."), "pipe": ("special", None)}


@pytest.mark.parametrize(
    ("limit", "hint"),
    [("MOST_DEPTH", "levels deep"), ("MOST_ENTRIES", "entries"), ("MOST_BYTES", "larger than")],
)
def test_walk_stops_at_its_limits(folder, monkeypatch, limit, hint):
    (folder / "a/b").mkdir(parents=True)
    (folder / "a/b/c").write_text("abc")
    monkeypatch.setattr(_submission, limit, 3)
    assert len(list(Submission(folder).walk())) == 3
    monkeypatch.setattr(_submission, limit, 2)
    with pytest.raises(Mismatch, match=hint):
        list(Submission(folder).walk())
