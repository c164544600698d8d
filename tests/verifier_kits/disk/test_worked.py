"""The answers to the worked questions, held against e2fsprogs and ntfs-3g."""

import os
import re
import struct
import subprocess

from support.machine import require_program
from support.worked import asked, dumped, last_line, number_after, numbers


def output_of(program, *arguments):
    command = [
        require_program(program, "ntfs-3g" if "ntfs" in program else "e2fsprogs"),
        *arguments,
    ]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def test_debugfs_agrees_on_the_replay(tmp_path):
    image = tmp_path / "image"
    output_of("mke2fs", "-text4", "-b1024", "-O^64bit,^metadata_csum", "-Jsize=1", image, "4M")
    output_of("debugfs", "-wR", "feature needs_recovery", image)
    extents = re.findall(r"\):(\d+)-(\d+)", output_of("debugfs", "-R", "stat <8>", image).decode())
    log = [1024 * n for first, last in extents for n in range(int(first), int(last) + 1)]
    blank = image.read_bytes()
    for (block,), prompt, right in asked("disk", "journal", 24):
        data, blocks = bytearray(blank), numbers(last_line(prompt))
        start = (number_after(f"s_{it} =", prompt) for it in ("sequence", "start"))
        struct.pack_into(">II8xI", data, log[0] + 24, *start, 1)
        for place, words in (line.split(maxsplit=1) for line in block.splitlines()):
            struct.pack_into("1024s", data, log[int(place)], bytes.fromhex(words))
        for each in blocks:
            struct.pack_into("4s", data, 1024 * each, b"old!")
        image.write_bytes(data)
        output_of("debugfs", "-wR", "journal_run", image)
        data = image.read_bytes()
        found = (data[1024 * it : 1024 * it + 4] for it in blocks)
        assert ", ".join("old" if it == b"old!" else it.hex() for it in found) == right


def test_mke2fs_agrees_on_the_descriptors(tmp_path):
    for case, ((block,), prompt, right) in enumerate(asked("disk", "descriptors")):
        image, fields = tmp_path / str(case), dict(re.findall(r"s_(\w+) = (\w+)", block))
        size, width = 1024 << int(fields["log_block_size"]), int(fields["desc_size"])
        features = "none,ext_attr,dir_index,filetype,extent,flex_bg,sparse_super"
        features += ",sparse_super2" * (fields["backup_bgs"] == "1") + ",64bit" * bool(width)
        features += ",meta_bg" * (fields["feature_incompat"][-2] in "5d")
        options = [f"-b{size}", f"-g{fields['blocks_per_group']}", "-N16", f"-O{features}"]
        options += [f"-Edesc_size={width}"] * bool(width)
        output_of("mke2fs", *options, image, fields["blocks_count_lo"])
        listing = output_of("dumpe2fs", "-g", image).decode()
        rows = [line.split(":") for line in listing.split()[1:]]
        tables = (numbers(row[3].replace("-", " ")) for row in rows if row[3] != "-1")
        blocks = [n for ends in tables for n in range(ends[0], ends[-1] + 1)]
        with image.open("rb") as file:
            flags = struct.unpack("<II", os.pread(file.fileno(), 8, 1024 + 0x5C))
            data = b"".join(os.pread(file.fileno(), size, n * size) for n in blocks)
        assert flags == tuple(int(fields[f"feature_{it}"], 16) for it in ("compat", "incompat"))
        # A descriptor begins with the places of its group's bitmaps and inode table.
        one, other, third = (
            struct.pack("<3I", *map(int, rows[n][-3:])) for n in numbers(last_line(prompt))
        )
        found = (data.rindex(one), data.rindex(other), data.index(third))
        assert [blocks[at // size] * size + at % size for at in found] == numbers(right)


def test_ntfs_3g_agrees_on_the_clusters(tmp_path):
    (image := tmp_path / "image").write_bytes(bytes(16 << 20))
    output_of("mkntfs", "-FQ", "-c512", "-s512", image)
    output_of("ntfscp", image, __file__, "f")
    with image.open("r+b", buffering=0) as file:
        file.seek(place := 0x4000 + 64 * 1024)  # The record of the first ordinary file.
        record = bytearray(file.read(1024))
        file.seek(21000 * 512)
        file.write(b"".join(struct.pack("<I508x", n) for n in range(21000, 31000)))
        record[0x71] |= 2  # Its $STANDARD_INFORMATION must call it sparse too.
        last = 56
        while record[following := last + record[last + 4]] != 0x80:
            last = following
        for (header, attribute), prompt, right in asked("disk", "runs", 30):
            # The attribute before grows up to where the question's begins.
            at = int(attribute[:8], 16)
            struct.pack_into("<I", record, last + 4, at - last)
            struct.pack_into("56s", record, 0, dumped(header))
            struct.pack_into(f"{1022 - at}s2s", record, at, dumped(attribute), record[48:50])
            file.seek(place)
            file.write(record)
            data = output_of("ntfscat", "-i64", image)
            offsets = numbers(last_line(prompt))[:-1]
            assert [struct.unpack_from("<I", data, it)[0] for it in offsets] == numbers(right)
