from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from degenbench import UsageError
from degenbench_reference.disk.mapfile import read_rescued
from degenbench_reference.disk.spans import Spans

MAP = """\
# Mapfile. Created by GNU ddrescue version 1.27
# current_pos  current_status  current_pass
0x00000400     ?               1
#      pos        size  status
0x00000000  0x00000400  +
0x00000400  0x00000200  -
0x00000600  0x00000A00  +
0x00001000  0x00001000  ?
"""


@pytest.mark.parametrize(
    "saved",
    [
        MAP.encode(),
        MAP.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        MAP.encode("utf-16"),
        MAP.replace("?               1", "?").lower().encode(),
        MAP.replace("# current_pos", "# Command line: ddrescue /dev/sdb caf\xe9.img\n#").encode(
            "cp1252"
        ),
        b"0\t1024\t+  # no status line, and a gap\n03000 2560 +",
    ],
    ids=["plain", "windows", "utf-16", "old", "legacy_comment", "by_hand"],
)
def test_a_map_as_people_save_it(tmp_path, saved):
    (tmp_path / "map").write_bytes(saved)
    assert read_rescued(tmp_path / "map") == [(0, 1024), (1536, 4096)]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "no rescued"),
        ("12\n13\n", "line 1: expected a position"),
        (MAP + "0x2000 0x200 x\n", "line 9: expected a position"),
        (MAP + "0x2000 +\n", "line 9: expected a position"),
        (MAP + "0x1000 0x200 +\n", "line 9: this block begins before"),
    ],
)
def test_a_bad_map_names_the_line(tmp_path, text, told):
    (tmp_path / "map").write_text(text)
    with pytest.raises(UsageError, match=told):
        read_rescued(tmp_path / "map")


RANGES = st.sampled_from(list(product(range(40), repeat=2)))


@settings(max_examples=60)
@given(st.lists(st.tuples(RANGES, st.sampled_from("ab"), RANGES), min_size=4, max_size=10))
def test_spans_agree_with_a_dictionary(steps):
    spans, labels = Spans(), {}
    for added, new, (start, end) in steps:
        spans.add(*added, new)
        labels = dict.fromkeys(range(*added), new) | labels
        found = {
            n: label for low, high, label in spans.within(start, end) for n in range(low, high)
        }
        assert found == {n: label for n, label in labels.items() if start <= n < end}
        gaps = [n for gap in spans.gaps(start, end) for n in range(*gap)]
        assert gaps == [n for n in range(start, end) if n not in labels]
        assert all(labels.get(high) != label for _, high, label in spans)
