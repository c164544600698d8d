"""Turning saved articles and wire captures into files."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import Article, FormatError
from degenbench.kit import StrPath
from degenbench_reference.nntp import par2
from degenbench_reference.nntp.assembly import Assembly, objection
from degenbench_reference.nntp.delivery import Delivery, deliver, folders
from degenbench_reference.nntp.names import Subject, read_subject
from degenbench_reference.nntp.payload import header, holds_a_file, read_payload
from degenbench_reference.nntp.saved import Saved, saved_articles
from degenbench_reference.nntp.splits import whole_name


def decode(
    inputs: Iterable[StrPath] | StrPath,
    out: StrPath,
    *,
    force: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Delivery:
    """Write the files in saved articles, mbox files and captures to the folder `out`.

    A folder among `inputs` stands for the files below it. `progress` gets the inputs read, and
    their total.
    """
    given = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    paths = [path for each in given for path in _files(each)]
    assemblies: dict[Hashable, Assembly] = {}
    faults: list[str] = []
    bad: set[Hashable] = set()
    good: set[Hashable] = set()
    with folders(out, force, given) as (folder, scratch):
        for done, path in enumerate(paths, start=1):
            for saved in saved_articles(path):
                article = _read(saved)
                if isinstance(article, str):
                    place = f", from byte {saved.offset:,}" if saved.offset else ""
                    faults.append(f"{path}{place}: {article}")
                    bad.add(saved.label or faults[-1])
                elif holds_a_file(article):
                    key, subject = _file_of(article)
                    if key not in assemblies:
                        assemblies[key] = Assembly(scratch / str(len(assemblies)), subject)
                    assemblies[key].add(article, subject.number)
                    good.add(saved.label)
            progress(done, len(paths))
        if not (assemblies or faults):
            raise UsageError("the input holds no yEnc, uuencoded or MIME file")
        files = [assembly.finish() for assembly in assemblies.values()]
        posted = [(file.name, file) for file in files]
        if par2.check(files, scratch):
            par2.repair(files, scratch)
        # A bad article does no harm if it came again intact, or if its file was repaired.
        posted += ((file.name, file) for file in files)
        mended = {name for name, file in posted if file.is_repaired}
        ok = all(
            isinstance(label, tuple) and {label[0], whole_name(label[0])} & mended
            for label in bad - good
        )
        return deliver(files, folder, faults, ok)


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    if path.is_dir():
        yield from sorted(filter(Path.is_file, path.rglob("*")))
    else:
        yield path


def _read(saved: Saved) -> Article | str:
    """The article, or what is wrong with it."""
    if saved.is_cut:
        return "the capture ends in mid-article"
    try:
        article = read_payload(saved.wire, stuffed=saved.stuffed, sha256=False)
    except FormatError as error:
        return str(error)
    return (holds_a_file(article) and objection(article)) or article


def _file_of(article: Article) -> tuple[Hashable, Subject]:
    """What the articles of one file have in common, and what its Subject is good for."""
    subject = read_subject(header(article, "subject"))
    yenc, uuencode = article.yenc, article.uuencode
    if yenc and len(article.data) != yenc.file_size:
        return (yenc.name, yenc.file_size), subject
    is_whole = article.name and (not uuencode or uuencode.has_end)
    if is_whole or not subject.total:
        key = article.name or subject.stem, len(article.data), article.crc32
        return key, subject._replace(number=1, total=1)
    return (subject.stem, header(article, "from"), subject.total, None), subject
