import struct
import subprocess
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from degenbench import FormatError, UsageError
from degenbench_hw import COMPILER, Function, load, read_executable
from support.ppu import build, read_as_game, require_toolchain

SOURCE = "int bias = 5; int add(int n) { return n + bias; }"


def homebrew(flags=5):
    """By hand, in the PS3's own ABI: one segment with code, a descriptor and a TOC entry."""
    code = struct.pack(">3I", 0x8082_8000, 0x7C63_2214, 0x4E80_0020)  # lwz; add; blr
    contents = code + struct.pack(">III", 0x10200, 0x18214, 37)
    header = struct.pack(
        ">16sHHIQQQIHHHHHH", b"\x7fELF\2\2\1\x66", 2, 21, 1, 0x1020C, 64, 0, 0, 64, 56, 2, 0, 0, 0
    )
    segment = struct.pack(">IIQQQQQQ", 1, flags, 176, 0x10200, 0, len(contents), 64, 0x10000)
    process_parameters = struct.pack(">IIQQQQQQ", 0x6000_0001, 0, 0, 0, 0, 0, 0, 8)
    return header + segment + process_parameters + contents


@pytest.fixture
def read(tmp_path):
    return partial(read_as_game, tmp_path)


@pytest.mark.parametrize(
    "where", [0x10200, 0x1020C, "0x10200", " 0X1020C", "00010200", "FUN_00010200", ".sub_10200"]
)
def test_32_bit_descriptors_give_the_toc(read, where):
    assert read(homebrew()).function(where) == Function(0x10200, 0x18214)


def test_a_homebrew_routine_reads_through_its_toc(read):
    require_toolchain()
    game = read(homebrew(flags=0x40_0007))
    with load(game) as machine:
        assert machine.call(game.function(0x10200), 5).value == 42


@pytest.mark.parametrize("option", ["-mabi=elfv1", "-mabi=elfv2", "-mcmodel=small", "-Wl,-N"])
def test_what_the_linux_toolchain_links_by_itself_runs(option, tmp_path):
    require_toolchain()
    options = ("-static", "-nostdlib", "-Wl,-e,add", option, "-o", tmp_path / "add.elf")
    subprocess.run([COMPILER.name, *options, "-xc", "-"], input=SOURCE.encode(), check=True)
    program = read_executable(tmp_path / "add.elf")
    with load(program) as machine:
        assert machine.call(program.function("add"), 2).value == 7


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"SCE\0" + bytes(200), "is a SELF"),
        (b"\x7fPKG" + bytes(200), "is a PKG"),
        (b"", "not an ELF"),
        (homebrew()[:40], "ends within its ELF header"),
        (homebrew()[:16] + b"\0\2\0\x17" + homebrew()[20:], "SPU"),
        (b"\x7fELF\2\1" + homebrew()[6:], "not for the PPU"),
        (homebrew()[:16] + b"\xff\xa4" + homebrew()[18:], "PRX"),
        (homebrew()[:16] + b"\0\1" + homebrew()[18:], "link it first"),
        (homebrew()[:-4], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_by_name(read, data, cause):
    with pytest.raises((UsageError, FormatError), match=cause):
        read(data)


def test_a_wrong_entry_says_what_to_do(read):
    with pytest.raises(UsageError, match="stripped, so give an address"):
        read(homebrew()).function("decode")
    with pytest.raises(UsageError, match="its code lies at 0x10200-0x10240"):
        read(homebrew()).function(0x10202)
    with pytest.raises(UsageError, match="no function 'bias'"):
        build(SOURCE, "add").function("bias")


def test_damage_never_gives_another_kind_of_error(read):
    intact, was_refused = build(SOURCE, "add").data, set()
    places = st.sampled_from([*range(240), *range(len(intact) - 900, len(intact))])

    @settings(max_examples=300)
    @given(st.dictionaries(places, st.sampled_from((0, 1, 0x80, 0xFF)), min_size=1, max_size=6))
    def try_with(damage):
        data = bytearray(intact)
        for place, byte in damage.items():
            data[place] = byte
        try:
            read(data).function("add")
        except (UsageError, FormatError):
            was_refused.add(True)
        else:
            was_refused.add(False)

    try_with()
    assert was_refused == {True, False}
