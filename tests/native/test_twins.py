"""Every kernel level gives what the Python twins give: results, errors and their offsets."""

import io
import pickle
import random
import tarfile
from array import array
from collections import Counter
from itertools import cycle, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import degenbench_native as native
from degenbench_native import twins
from support import samples
from support.levels import assert_on_each_level
from support.strategies import sampled


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except native.Malformed as error:
        return error.cause, error.offset


def decode(core, encoding, is_stuffed, sha256, text, cut):
    """Feeds `text` in two pieces of whole lines."""
    decoder = core.BodyDecoder(encoding, is_stuffed, sha256, True)
    data, stop = decoder.feed(text[:cut], 0, 100)
    if stop == cut:
        more, stop = decoder.feed(text, cut, 100)
        data += more
    return [data, stop, decoder.finish(stop)]


def listed(scan, *arguments):
    """A row's text names its type and shows every field."""
    return [repr(row) for row in scan(*arguments)]


def assert_both_kinds(outcomes):
    """Samples that all fail, or never, would prove little."""
    kinds = Counter(type(each) for each in outcomes)
    assert min(kinds[list], kinds[tuple]) > len(outcomes) // 20


def body_case(draw, encoding):
    text = samples.body(draw, encoding)
    cut = text.rfind(b"\n", 0, draw.choice([0, draw.randint(0, len(text))])) + 1
    return draw.random() < 0.8, draw.random() < 0.7, text, cut


@pytest.mark.parametrize("encoding", range(4))
def test_bodies(encoding):
    outcomes = []

    @settings(max_examples=400)
    @given(sampled(body_case, encoding))
    def agree(case):
        outcomes.append(outcome(decode, twins, encoding, *case))
        assert_on_each_level(outcomes[-1], outcome, decode, native, encoding, *case)

    agree()
    if encoding != samples.PLAIN:
        assert_both_kinds(outcomes)


def scan_case(draw, name, count):
    if name == "scan_mbox":
        return samples.mbox(draw, count), draw.randrange(5)
    data = samples.tar(draw, count)
    end = max(len(data) - 512 * draw.randrange(5), 0) if draw.random() < 0.35 else 0
    return data, draw.random() < 0.5, draw.choice([3000, 1 << 24]), end


@pytest.mark.parametrize("name", ["scan_tar", "scan_mbox"])
def test_scans_of_bytes_and_of_files(name, tmp_path):
    outcomes, scan = [], getattr(native, name)

    def agree(case):
        data, *options = case
        file.seek(0)
        file.truncate(file.write(data))
        outcomes.append(outcome(listed, getattr(twins, name), data, *options, 1))
        for source, threads in ((data, 2), (file.fileno(), 1), (file.fileno(), 3)):
            assert_on_each_level(outcomes[-1], outcome, listed, scan, source, *options, threads)

    with (tmp_path / "sample").open("w+b", buffering=0) as file:
        settings(max_examples=600)(given(sampled(scan_case, name, 6))(agree))()
        # Larger than the window through which files are read, and than Hypothesis can draw.
        for seed in range(6):
            agree(scan_case(random.Random(seed), name, 900))
    assert_both_kinds(outcomes)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 15, 16, 17, 33, 700])
@settings(max_examples=3)
@given(st.data())
def test_messages_of_unequal_length(count, data):
    size = st.sampled_from([max(0, edge + n) for edge in samples.EDGES for n in range(-9, 10)])
    sizes = data.draw(st.lists(size, min_size=min(count, 33), max_size=min(count, 33)))
    messages = tuple(map(random.Random(0).randbytes, islice(cycle(sizes), count)))
    for threads in (1, 3):
        assert_on_each_level(twins.sha256_many(messages, 1), native.sha256_many, messages, threads)


def test_every_length_around_the_padding(level):
    messages = tuple(bytes(range(256))[:size] for size in range(257))
    assert native.sha256_many(messages, 1) == twins.sha256_many(messages, 1)


def test_members_of_every_length_around_the_padding_and_the_block(level, tmp_path):
    """In a file, a member's padding is written over the gap after it, where that has room."""
    draw = random.Random(0)
    sizes = [*range(130), *range(430, 530), *range(8100, 8260)]
    with tarfile.open(tmp_path / "sample", "w", format=tarfile.USTAR_FORMAT) as tar:
        for size in draw.choices(sizes, k=500) + sizes:
            member = tarfile.TarInfo(str(size))
            member.size = size
            tar.addfile(member, io.BytesIO(draw.randbytes(size)))
    with (tmp_path / "sample").open("rb") as file:
        call = (file.fileno(), False, 0, 0, 1)
        assert listed(native.scan_tar, *call) == listed(twins.scan_tar, *call)


@pytest.mark.parametrize("core", [native, twins])
def test_rows_are_frozen_values(core):
    values = ("a\udcff", 1 << 40, None, "symlink", "b", 0o644, -1, 512)
    member = core.TarMember(*values)
    assert (member.path, member.mtime) == ("a\udcff", -1)
    assert len({member, core.TarMember(*values), core.TarMember(*values[:-1], 0)}) == 2
    assert member != values
    for row in (member, core.MboxMessage(1, 2, "ab", 3, 0)):
        assert pickle.loads(pickle.dumps(row)) == row
        with pytest.raises(AttributeError):
            row.size = 0
    with pytest.raises(TypeError):
        core.TarMember(*values[1:])


@pytest.mark.parametrize("offset", ["1", None, [], 1 << 63])
def test_a_row_refuses_what_it_cannot_hold(offset):
    with pytest.raises((TypeError, OverflowError)):
        native.MboxMessage(offset, 2, "ab", 3, 0)


def test_more_ranges_than_one_batch(level, tmp_path):
    draw = random.Random(1)
    data = draw.randbytes(1 << 20)
    (tmp_path / "data").write_bytes(data)
    sizes = [draw.choice([0, 1, 55, 64, 200]) for _ in range(20_000)] + [len(data), 70_000]
    ranges = array("Q", [n for size in sizes for n in (draw.randint(0, len(data) - size), size)])
    expected = twins.sha256_ranges(data, ranges.tobytes(), 1)
    with (tmp_path / "data").open("rb") as file:
        for source in (data, file.fileno()):
            assert native.sha256_ranges(source, ranges.tobytes(), 2) == expected
    beyond = array("Q", [len(data), 1]).tobytes()
    refusal = ("the data ends inside a range", len(data))
    assert outcome(native.sha256_ranges, data, beyond, 1) == refusal
    assert outcome(twins.sha256_ranges, data, beyond, 1) == refusal
