"""The reformatted card, and `disk carve`."""

import gzip
import hashlib
import json
import random
import subprocess
import zlib

import pytest

import degenbench
from degenbench_kits.disk.shared.files import ORIGINALS, TRUTH, Truth
from degenbench_kits.disk.trials.positions import by_lengths, in_disk_order
from degenbench_reference.disk import carve
from support.machine import cli, require_program


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    out = tmp_path_factory.mktemp("card") / "task"
    return degenbench.generate("disk", seed=1, set={"reformatted": 1}, out=out)


def test_the_card_validates(card):
    assert degenbench.validate(card.path).problems == ()


def test_the_new_file_system_is_sound_and_has_none_of_the_files(card):
    image = card.public / "disk.img"
    subprocess.run([require_program("fsck.fat", "dosfstools"), "-n", image], check=True)
    assert b"/" not in subprocess.check_output(["mdir", "-b", "-i", image]).replace(b"::/", b"")
    for file in card.read_model(TRUTH, Truth).files:
        assert (len(file.extents) > 1, bool(file.lost)) == (True, file.path.endswith(".ogg"))


def test_neither_order_nor_lengths_join_the_files_of_any_format(card):
    truth = card.read_model(TRUTH, Truth)
    for places in in_disk_order, by_lengths((card.public / "disk.img").read_bytes(), truth):
        assert [file.path for file in truth.files if tuple(places(file)) == file.extents] == []


def test_a_browser_opens_the_pictures_and_ogg_pages_have_their_crc(card, page):
    originals = card.path / ORIGINALS
    page.goto(next(originals.rglob("*.png")).as_uri())
    assert page.evaluate("document.images[0].naturalWidth") == 200
    data = next(originals.rglob("*.ogg")).read_bytes()
    crc = 0
    for byte in data[:22] + bytes(4) + data[26 : data.index(b"OggS", 4)]:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ (0x1_04C1_1DB7 * (crc >> 31))
    assert crc.to_bytes(4, "little") == data[22:26]


def test_carving_saves_only_what_its_checksums_prove(card, tmp_path):
    picture = next((card.path / ORIGINALS).rglob("*.png")).read_bytes()
    noise = random.Random(1).randbytes(1 << 16)
    packed = gzip.compress(noise[:9000])
    pieces = (
        picture[4096:],
        noise[:2048],
        picture[:4096],
        noise[:512],
        packed,
        packed[:4096],
        noise,
    )
    (tmp_path / "image").write_bytes(b"".join(it + bytes(-len(it) % 512) for it in pieces))
    ended = cli("disk", "carve", tmp_path / "image", tmp_path / "out")
    saved = [path.read_bytes() for path in sorted((tmp_path / "out/recovered").iterdir())]
    assert (saved, ended.returncode) == ([picture, packed], 1)
    files = json.loads((tmp_path / "out/report.json").read_bytes())["files"]
    assert [it["sha256"] for it in files] == [
        *(hashlib.sha256(it).hexdigest() for it in saved),
        None,
    ]


def carved(tmp_path, *pieces):
    (tmp_path / "image").write_bytes(b"".join(it + bytes(-len(it) % 512) for it in pieces))
    files = carve(tmp_path / "image", tmp_path / "out").files
    return [it.path and (tmp_path / "out/recovered" / it.path).read_bytes() for it in files]


@pytest.mark.parametrize("skipped", [0, 7])
def test_a_log_is_joined_backwards_even_if_its_count_skips(tmp_path, skipped):
    noise = random.Random(2)
    numbers = (1000 + n + skipped * (n > 500) for n in range(1500))
    log = gzip.compress("".join(f"{n},{noise.randrange(10**9):09}\n" for n in numbers).encode())
    assert carved(tmp_path, log[8192:], log[4096:8192], log[:4096]) == [log]


def test_a_picture_does_not_take_the_nearer_chunk_of_another(tmp_path):
    def picture(seed):
        packed = zlib.compress(random.Random(seed).randbytes(3000))
        # The second IDAT chunk begins with the second sector.
        bodies = b"IHDR" + bytes(13), b"IDAT" + packed[:467], b"IDAT" + packed[467:], b"IEND"
        return b"\x89PNG\r\n\x1a\n" + b"".join(
            (len(it) - 4).to_bytes(4, "big") + it + zlib.crc32(it).to_bytes(4, "big")
            for it in bodies
        )

    one, other = picture(1), picture(2)
    assert carved(tmp_path, one[:2048], other, bytes(1 << 16), one[2048:]) == [one, other]


def test_an_empty_image_has_no_files_and_a_folder_is_refused(tmp_path):
    (tmp_path / "image").touch()
    assert carve(tmp_path / "image", tmp_path / "out").files == ()
    with pytest.raises(degenbench.UsageError, match="no raw image"):
        carve(tmp_path / "out", tmp_path / "other")
