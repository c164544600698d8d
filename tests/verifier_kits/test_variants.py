"""Which settings each family takes, and how it refuses the others."""

import pytest

import degenbench
from support.usenet import CALM


@pytest.mark.parametrize(
    ("family", "settings", "rule"),
    [
        ("archive", {"depth": 7}, "depth cannot exceed"),
        ("archive", {"depth": 1}, "depth of 2 or more"),
        ("archive", {"stated": 4}, "in UTF-8"),
        ("archive", {"formats": ["zip"]}, "hardlinks need"),
        ("archive", {"formats": ["pax"]}, "tar, zip or cpio"),
        ("archive", {"compressions": []}, "need a compression"),
        ("archive", {"formats": []}, "formats: .*at least 1"),
        ("archive", {"encodings": "gbk,rot13"}, "cp866"),
        ("archive", {"volumes": 3}, "0, or from 4"),
        ("archive", {"volumes": 4, "stale_volumes": 2}, "volumes less 3"),
        ("archive", {"house_quirks": 4}, "house_quirks to 3"),
        ("disk", {"file_system": "btrfs"}, "file_system"),
        ("disk", {"file_system": []}, "file_system"),
        ("disk", {"structure": "first_fat"}, "only FAT"),
        ("disk", {"file_bytes": 100}, "file_bytes must"),
        ("disk", {"kept": 1000}, "1 to 40 files"),
        ("disk", {"bad_sectors": 30}, "cannot exceed"),
        ("mail", {"mailboxes": 1}, "2 to 12 mailboxes"),
        ("mail", {"crlf": 9}, "crlf cannot exceed"),
        ("mail", {"added": 0}, "at least 1"),
        ("mail", {"binary": 5000}, "limited to 1,000"),
        ("mail", {"dialects": []}, "dialects"),
        ("mail", {"dialects": ["maildir"]}, "mboxrd"),
        (
            "network",
            {"faults": 2, "kinds": ["stale_record", "wrong_resolver"]},
            "faults must be from 1 to 1",
        ),
        ("nntp", CALM | {"far": 1}, "for far parts at least 3"),
        ("nntp", {"spools": 7}, "2 to 6 spools"),
        ("nntp", CALM | {"implicit_tls": 2, "starttls": 1}, "cannot exceed the 2 spools"),
        ("nntp", CALM | {"lost": 8}, "at least 2 parts"),
        ("nntp", {"encodings": "yenc,rot13"}, "encodings"),
        ("packages", {"faults": []}, "faults.*: .*preset"),
        ("packages", {"faults": "rot"}, "faults.*: .*preset"),
        ("packages", {"pinned": 0}, "setting pinned: .*preset"),
        ("packages", {"pinned": 3}, "setting pinned: .*preset"),
        ("packages", {"libraries": 99}, "setting libraries: .*preset"),
        ("ps3", {"fields": 1}, "setting fields: .*preset"),
        ("ps3", {"fields": 13}, "setting fields: .*preset"),
        ("ps3", {"copies": 3}, "setting copies: .*preset"),
        ("ps3", {"filters": 6}, "2 to 5 filters"),
        ("ps3", {"old_versions": 7}, "at most 6 old versions"),
        ("ps3", {"inputs": 999}, "inputs: .*preset"),
        ("service", {"wiki": True}, "need mistakes"),
        ("service", {"mistakes": 2}, "cannot have bad_delete"),
        ("web", {"page_size": 100}, "two pages"),
        ("web", {"duplicates": 40}, "need 52 items"),
        ("web", {"items": 50_001}, "limited to 50,000"),
        ("web", {"layouts": []}, "layouts"),
        ("web", {"base_href": 2}, "base_href"),
    ],
)
def test_an_impossible_variant_is_refused(tmp_path, family, settings, rule):
    with pytest.raises(degenbench.UsageError, match=rule):
        degenbench.generate(family, seed=1, set=settings, out=tmp_path / "task")


@pytest.mark.parametrize(
    ("family", "name", "choices"),
    [
        ("archive", "formats", "tar,zip"),
        ("archive", "compressions", "xz"),
        ("archive", "encodings", "gbk,cp437"),
        ("mail", "dialects", "mboxo"),
        ("mail", "flag_headers", "Status,X-Gmail-Labels"),
    ],
)
def test_choices_may_be_names_with_commas_between(tmp_path, family, name, choices):
    task = degenbench.generate(family, seed=1, set={name: choices}, out=tmp_path / "task")
    assert task.variant[name] == choices.split(",")
