import pytest

from degenbench import Sandbox, UsageError
from degenbench.kit import scratch_folder
from degenbench_hw import Signature
from degenbench_kits.ps3 import diff_routines
from support.machine import cli, cli_json
from support.ppu import build, choose, every_emulator, running_double

UNPACK = """
int unpack(const unsigned char *in, int size, unsigned char *out, int room)
{
    int used = 0;
    for (int at = 0; at + 1 < size; at += 2)
        for (int n = in[at] % 8; n; n--) {
            if (used == room)
                return -1;
            out[used++] = in[at + 1];
        }
    return used;
}
"""
WRONG = UNPACK.replace("= in[at + 1]", "= in[at + 1] & 0x7f")
SIGNATURE = Signature(arguments=("input", "size", "output", "capacity"), record_bytes=1)
CALL = ("--entry", "unpack", "--arguments", "input, size, output, capacity", "--record-bytes", 1)


@pytest.fixture
def original(tmp_path):
    (tmp_path / "original.elf").write_bytes(build(UNPACK, "unpack", "-O2").data)
    return tmp_path / "original.elf"


@pytest.fixture
def diff(original, tmp_path):
    def diff(source, **options):
        (tmp_path / "mine.c").write_text(source)
        options = {"signature": SIGNATURE, "sandbox": Sandbox(level="none"), **options}
        return diff_routines(original, tmp_path / "mine.c", "unpack", **options)

    return diff


def test_the_command_shows_the_first_differing_file_shrunk(original, tmp_path):
    (inputs := tmp_path / "my inputs").mkdir()
    (inputs / ".DS_Store").write_bytes(b"\1\xff")
    (inputs / "a.bin").write_bytes(b"\3a")
    (inputs / "b.bin").write_bytes(b"\2x\3y\1\xc1\2z")
    (tmp_path / "mine.c").write_text(WRONG)
    result = cli("ps3", "diff", original, tmp_path / "mine.c", *CALL, "--inputs", inputs)
    assert result.returncode == 1
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["shrunk", "from", "8", "to", "2", "bytes:", "01", "c1"],
        [],
        ["original", "candidate"],
        ["result", "1", "1"],
        ["!", "record", "0", "c1", "41"],
        ["^^"],
    ]
    assert "b.bin" in result.stdout.splitlines()[0]


def test_an_elf_can_be_the_candidate(original, tmp_path):
    (tmp_path / "mine.elf").write_bytes(build(UNPACK, "unpack", "-O0").data)
    code, document = cli_json("ps3", "diff", original, tmp_path / "mine.elf", *CALL)
    assert (code, document["compared"], document["difference"]) == (0, 1000, None)


def test_a_self_is_refused_by_name(original, tmp_path):
    (tmp_path / "EBOOT.BIN").write_bytes(b"SCE\0" + bytes(100))
    code, document = cli_json("ps3", "diff", tmp_path / "EBOOT.BIN", original, *CALL)
    assert (code, "is a SELF" in document["error"]) == (2, True)


def test_headers_beside_the_source_are_found(diff, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/outer.h").write_text('#include "inner.h"\n')
    (tmp_path / "parts/inner.h").write_text(UNPACK, encoding="utf-16")
    assert diff('#include "parts/outer.h"\n', generate=50).difference is None


@pytest.mark.parametrize(
    ("old", "new", "aspect"),
    [
        ("return used", "return used + (used == 9)", "result"),
        ("return used", "out[-1] ^= used == 9; return used", "strays"),
        ("return used", "return used == 9 ? *(volatile int *)16 : used", "stop"),
        ("return used", "while (*(volatile int *)&used == 9); return used", "stop"),
    ],
)
def test_each_aspect_is_compared(diff, old, new, aspect):
    found = diff(UNPACK.replace(old, new), inputs=[b"\7a\2b\0c\0d"], instructions=10**5).difference
    assert (found.aspects, found.index, found.shrunk) == ((aspect,), 0, b"\7\0\2\0")


def test_a_comparison_is_true_only_if_it_passed(diff):
    assert diff(UNPACK, generate=50).ok
    wrong = diff(WRONG)
    assert (bool(wrong), wrong.outcome) == (False, "failed")
    with pytest.raises(AssertionError, match="output: different on input"):
        wrong.require()


def test_a_candidate_that_is_missing_broken_or_the_original_has_failed(diff, original, tmp_path):
    (tmp_path / "link.elf").symlink_to(original)
    for comparison, cause in [
        (diff(""), "defines no function"),
        (diff("int unpack("), "does not compile"),
        (diff_routines(original, tmp_path / "absent.c", "unpack"), "absent.c"),
        (diff_routines(original, tmp_path / "link.elf", "unpack"), "link"),
    ]:
        with pytest.raises(AssertionError, match=cause):
            comparison.require()


def test_inputs_that_the_original_does_not_survive_prove_nothing(diff):
    crashing = Signature(arguments=("input", "size", "16", "capacity"))
    comparison = diff(UNPACK, signature=crashing, inputs=[b"", b"\1a"], generate=0)
    assert (comparison.compared, comparison.skipped) == (1, 1)
    with pytest.raises(UsageError, match="the original returned on no input"):
        diff(UNPACK, signature=crashing, inputs=[b"\1a"], generate=0)


@every_emulator
def test_emulators_find_and_shrink_alike(diff, emulator, monkeypatch):
    assert diff(WRONG, backend=choose(emulator, monkeypatch)) == diff(WRONG)


def test_the_image_command_prepares_for_attaching(diff, original, monkeypatch):
    choose("rpcs3_double", monkeypatch)
    with scratch_folder() as folder:
        arguments = ("ps3", "image", original, "--out", folder, "--address", folder / "stub")
        assert [cli(*arguments).returncode for _ in range(2)] == [0, 2]
        with running_double(folder):
            assert diff(WRONG, backend="rpcs3", attach=str(folder / "stub")) == diff(WRONG)


@pytest.mark.parametrize(
    "change",
    [
        {"arguments": ["size"]},
        {"arguments": ["input", "lenght"]},
        {"returns": "int"},
        {"capacity": 1 << 40},
    ],
)
def test_impossible_signatures_are_refused(change):
    with pytest.raises(UsageError):
        Signature(**change)
