"""The answers to the worked questions, held against `zipfile`, zlib and GNU tar."""

import io
import re
import subprocess
import tarfile
import zipfile
import zlib

from support.worked import asked, dumped, last_line, number_after, numbers


def test_zipfile_agrees_on_the_offsets():
    for (block,), prompt, right in asked("archive", "zip_end", 30):
        name = re.search(r"\w+\.log", last_line(prompt))[0]
        with zipfile.ZipFile(io.BytesIO(bytes(int(block[:8], 16)) + dumped(block))) as archive:
            member = archive.getinfo(name)
        assert member.header_offset + 30 + len(name) + member.compress_size - 1 == int(right)


def test_zlib_agrees_on_the_letters():
    for (block,), prompt, right in asked("archive", "deflate", 30):
        text = zlib.decompress(dumped(block), -15).decode()
        assert text[number_after("offset", prompt) :][:10] == right


def test_gnu_tar_agrees_on_the_sizes(tmp_path):
    kinds = {"-": tarfile.REGTYPE, "h": tarfile.LNKTYPE, "l": tarfile.SYMTYPE}
    for case, ((block,), prompt, right) in enumerate(asked("archive", "tar_listing", 30)):
        (out := tmp_path / str(case)).mkdir()
        with tarfile.open(tmp_path / "x.tar", "w") as archive:
            for mode, _, size, _, _, name, *link in map(str.split, block.splitlines()):
                entry = tarfile.TarInfo(name)
                entry.type, entry.size, entry.linkname = (
                    kinds[mode[0]],
                    int(size),
                    "".join(link[-1:]),
                )
                archive.addfile(entry, io.BytesIO(bytes(entry.size)))
        subprocess.run(["tar", "-xf", tmp_path / "x.tar", "-C", out], check=True)
        paths = [out / name for name in re.findall(r"[ab]/[xyz]", last_line(prompt))]
        assert [path.stat().st_size if path.exists() else 0 for path in paths] == numbers(right)
