"""The answers to the worked questions, held against GNU tar and zip."""

import os
import re
import shlex
import subprocess
import tarfile
import zipfile
from datetime import datetime

from support.machine import require_program
from support.worked import asked, last_line, numbers


def cases(kind, count, tmp_path):
    for case, question in enumerate(asked("archive", kind, count)):
        (folder := tmp_path / f"{case}/in").mkdir(parents=True)
        yield folder, *question


def test_gnu_tar_agrees_on_what_it_leaves_out(tmp_path):
    for folder, (listing, command), prompt, right in cases("exclusions", 20, tmp_path):
        files = [line.split()[1] for line in listing.splitlines()]
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).touch()
        subprocess.run(["sh", "-c", command], cwd=folder, check=True)
        with tarfile.open(folder.parent / "x.tar") as archive:
            held = {name.removeprefix("./") for name in archive.getnames()}
        tops = re.search("under (.) and (.)", prompt).groups()
        found = [n for n, file in enumerate(files, start=1) if file in held and file[0] in tops]
        assert found == numbers(right), prompt


def test_gnu_tar_agrees_on_the_new_names(tmp_path):
    for folder, (listing, command), prompt, right in cases("transforms", 30, tmp_path):
        with tarfile.open(folder.parent / "x.tar", "w") as archive:
            for name, *link in (line.split(" -> ") for line in listing.splitlines()):
                entry = tarfile.TarInfo(name)
                if link:
                    entry.type, entry.linkname = tarfile.SYMTYPE, link[0]
                archive.addfile(entry)
        subprocess.run(["sh", "-c", command], cwd=folder, check=True)
        paths = {path.name: path for path in folder.rglob("*")}
        a, b, link = (paths[name] for name in re.findall(r".\.txt", last_line(prompt))[:3])
        found = f"{a.relative_to(folder)}, {b.relative_to(folder)}, {os.readlink(link)}"
        assert found == right, prompt


def test_zip_agrees_on_the_members(tmp_path):
    require_program("zip", "zip")
    for folder, (script,), prompt, right in cases("updates", 20, tmp_path):
        for program, *words in map(shlex.split, script.splitlines()):
            if program == "zip":
                # It fails where it has nothing to do.
                subprocess.run([program, *words], cwd=folder, stdout=subprocess.DEVNULL)
                continue
            (path := folder / words[0]).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(bytes(int(words[1])))
            os.utime(path, (0, datetime.fromisoformat(f"{words[2]} 12:00").timestamp()))
        with zipfile.ZipFile(folder / "x.zip") as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        names = re.findall(r"[\w/]+\.[co]\b", last_line(prompt))
        assert [sizes.get(name, 0) for name in names] == numbers(right), prompt
