"""The answers to the worked questions, held against debugfs, md's pictures and mtools."""

import re
import struct
import subprocess

from support.machine import require_program
from support.worked import asked, dumped, number_after, numbers


def output_of(program, package, *arguments, **options):
    command = [require_program(program, package), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_debugfs_agrees_on_the_sectors(tmp_path):
    image = tmp_path / "image"
    output_of("mke2fs", "e2fsprogs", "-t", "ext4", "-O", "64bit,^has_journal", image, "2M")
    script, due = ["write /dev/null f"], []
    for (block,), prompt, right in asked("disk", "extents", 30):
        words, size = struct.unpack("<15I", dumped(block)), number_after("blocks of", prompt)
        places = [*range(12), "IND", "DIND", "TIND"]
        script += [f"sif f block[{n}] {word}" for n, word in zip(places, words, strict=True)]
        logical, inside = divmod(number_after("offset", prompt), size)
        script.append(f"bmap f {logical}")
        due.append((size, inside, number_after("at sector", prompt), int(right)))
    said = output_of("debugfs", "e2fsprogs", "-w", "-f", "-", image, input="\n".join(script))
    found = re.findall(r"(?m)^(\d+)( \(uninit\))?$", said)
    for (block, is_unwritten), (size, inside, start, right) in zip(found, due, strict=True):
        assert right == (0 if is_unwritten else start + (int(block) * size + inside) // 512)


def stripe_of(layout, number, count):
    """The data chunks of one stripe on each member in turn, with None for parity."""
    row = [*range(count - 1), None]
    turns = count - 1 - number % count if layout.startswith("left") else number % count
    if "asymmetric" in layout:
        return [*row[:turns], None, *row[turns:-1]]
    return row[-1 - turns :] + row[: -1 - turns]


def test_the_layouts_pictures_agree_on_the_members():
    pictures = [stripe_of("left-symmetric", n, 4) for n in range(3)]
    assert pictures == [[0, 1, 2, None], [1, 2, None, 0], [2, None, 0, 1]]
    for (block,), prompt, right in asked("disk", "array", 30):
        roles = {int(n): name for name, n in re.findall(r"(sd.) .* (\d)", block)}
        extents = [
            first + n
            for length, first in re.findall(r"extent_count = (\d+).* (\d+)\]", block)
            for first in [int(first)]
            for n in range(int(length))
        ]
        size, chunk = number_after("extent_size =", block), 2 * number_after("Size :", block)
        extent, inside = divmod(number_after("lies sector", prompt), size)
        sector = number_after("pe_start =", block) + extents[extent] * size + inside
        stripe, place = divmod(sector // chunk, len(roles) - 1)
        row = stripe_of(re.search(r"Layout : (.*)", block)[1], stripe, len(roles))
        on_member = number_after("Offset :", block) + stripe * chunk + sector % chunk
        assert f"{roles[row.index(place)]} {on_member}" == right


def test_mtools_agrees_on_the_clusters(tmp_path):
    image = tmp_path / "image"
    output_of("mkfs.fat", "dosfstools", "-C", "-f1", image, "1440")
    for (block,), prompt, right in asked("disk", "fat12"):
        with image.open("r+b") as file:
            file.seek(512)
            file.write(dumped(block))
            file.seek(512 * (1 + int.from_bytes(image.read_bytes()[22:24], "little")))
            file.write(
                struct.pack("<26sHI", b"F".ljust(11), number_after("at cluster", prompt), 99)
            )
        runs = re.findall(r"<(.*?)>", output_of("mshowfat", "mtools", "-i", image, "::F"))
        ends = [numbers(run.replace("-", " ")) for run in runs]
        chain = [n for run in ends for n in range(run[0], run[-1] + 1)]
        assert chain[number_after("offset", prompt) // number_after("of", prompt)] == int(right)
