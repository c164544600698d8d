"""Making an `nntp` task: the archive first, and the articles and faults from it."""

import hashlib
import tomllib
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from itertools import islice
from pathlib import Path

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.nntp.generate import station
from degenbench_kits.nntp.generate.articles import Post, body, write_spools
from degenbench_kits.nntp.generate.catalog import draw_entries, write_as_json, write_as_nzb
from degenbench_kits.nntp.generate.parity import post_recovery_data, version
from degenbench_kits.nntp.generate.posting import post_decoys, post_parts
from degenbench_kits.nntp.generate.search import write_search
from degenbench_kits.nntp.shared import files, search
from degenbench_kits.nntp.variant import NntpVariant

_MOST_AT_ONCE = 2
_SAMPLES = 8


def generate(draft: Draft[NntpVariant]) -> Generated:
    """Write a search if the variant has volumes, and otherwise a task with a catalog."""
    return _search(draft) if draft.variant.volumes[1] else _with_catalog(draft)


def _search(draft: Draft[NntpVariant]) -> Generated:
    variant, stream = draft.variant, draft.stream
    spools = files.SPOOL_NAMES[: stream.fork("sizes").between(*variant.spools)]
    write_search(draft, spools)
    setup = files.Setup(access=_draw_access(variant, spools, stream.fork("access")))
    _write_access(draft.root, setup, stream.fork("certificates"))
    write_json(draft.root / files.SETUP, setup)
    blanks = {"is_search": True, "spare_percent": variant.spare_percent}
    return Generated(blanks=_blanks(setup, False, False) | blanks, tools={"par2": version()})


def _with_catalog(draft: Draft[NntpVariant]) -> Generated:
    """Write the catalog, the manifest, the spools and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    sizes = stream.fork("sizes")
    size = sizes.between(*variant.archive_bytes)
    size += -size % station.RECORD
    # Text alone would never make yEnc escape a byte, or begin a line with a dot.
    contents = station.make_files(
        stream.fork("files"), sizes.between(*variant.files), size, "yenc" in variant.encodings
    )
    tables = islice((data for path, data in contents.items() if path.endswith(".csv")), _SAMPLES)
    samples = tuple(data.splitlines()[-1].decode() for data in tables)
    contents |= {f"{station.OWN_FOLDER}/{name}": data for name, data in draft.material.items()}
    archive, count = station.pack(contents), sizes.between(*variant.parts)
    spools = files.SPOOL_NAMES[: sizes.between(*variant.spools)]
    parts = post_parts(archive, count, variant, spools, stream.fork("parts"))
    others = post_decoys(parts, variant, spools, stream.fork("decoys"))
    recovery = []
    if not all(part.intact_on(spools) for part in parts):
        first = count + len(others) + 1
        recovery = post_recovery_data(parts, spools, first, variant, stream.fork("recovery"))
    entries = draw_entries(parts, [*others, *recovery], variant, stream.fork("catalog"))
    stored = write_spools(root, [*parts, *others, *recovery], spools, stream.fork("spools"))
    if is_nzb := stream.fork("listing").choice(variant.catalogs) == "nzb":
        write_as_nzb(root, entries, stored)
    else:
        write_as_json(root, entries)
    truth = _truth(archive, contents, parts, entries, spools, samples)
    write_json(root / files.MANIFEST, truth.manifest)
    write_json(root / files.TRUTH, truth)
    setup = files.Setup()
    if not variant.is_basic():
        setup = _setup(
            parts, recovery, spools, _draw_access(variant, spools, stream.fork("access"))
        )
        _write_access(root, setup, stream.fork("certificates"))
        write_json(root / files.SETUP, setup)
    blanks = _blanks(setup, is_nzb, len({entry.message_id for entry in entries}) > len(parts))
    return Generated(blanks=blanks, tools={"par2": version()} if recovery else {})


def mechanisms(task: Task) -> list[str]:
    """The encodings and the faults of the spools; in a search, what befell the notices."""
    if search.ORDER not in task.files:
        setup = files.setup_of(task)
        faults = (fault for by_spool in setup.faults.values() for fault in by_spool.values())
        return [*setup.encodings, *faults, *(f"TLS {it.tls}" for it in setup.access.values())]
    notices = task.read_model(files.TRUTH, search.History).notices
    fields = ("forgery", "hidden", "cancelled_by", "withdrawal")
    named = [f"{name} {value}" for it in notices for name in fields if (value := getattr(it, name))]
    marks = ("is_from_new_account", "is_from_borrowed_account", "replays_key", "base", "twin")
    return named + [
        name.removeprefix("is_") for it in notices for name in marks if getattr(it, name)
    ]


def secrets(task: Task) -> dict[str, bytes]:
    """The data itself and the spools' key. Only in a search are the hashes secret too."""
    truth: search.History | files.Truth
    found = {}
    if search.ORDER in task.files:
        truth = task.read_model(files.TRUTH, search.History)
        for part in truth.manifest.parts:
            found[f"the hash of volume {part.number}"] = part.sha256.encode()
    else:
        truth = task.read_model(files.TRUTH, files.Truth)
    found |= {f"the contents of file {n}": s.encode() for n, s in enumerate(truth.samples, start=1)}
    if files.IDENTITY in task.files:
        found["the spools' key"] = (task.path / files.IDENTITY).read_bytes().splitlines()[1]
    return found


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _truth(
    archive: bytes,
    contents: dict[str, bytes],
    parts: list[Post],
    entries: list[Post],
    spools: Sequence[str],
    samples: tuple[str, ...],
) -> files.Truth:
    manifest = files.Manifest(
        archive=files.Contents(size=len(archive), sha256=_sha256(archive)),
        parts=tuple(
            files.Part(number=n, message_id=p.message_id, size=len(p.data), sha256=_sha256(p.data))
            for n, p in enumerate(parts, start=1)
        ),
        files=tuple(
            files.File(path=path, size=len(data), sha256=_sha256(data))
            for path, data in contents.items()
        ),
    )
    listed = Counter(entry.message_id for entry in entries)
    return files.Truth(
        manifest=manifest,
        catalog=files.CatalogFigures(
            entries=len(entries),
            unique=len(listed),
            repeated=tuple(sorted(name for name, times in listed.items() if times > 1)),
        ),
        intact_on={part.message_id: part.intact_on(spools) for part in parts},
        dotted=tuple(p.message_id for p in parts if p.intact_on(spools) and _is_dotted(p)),
        samples=samples,
    )


def _is_dotted(part: Post) -> bool:
    return part.encoding in ("quoted-printable", "yenc") and any(
        line.startswith(b".") for line in body(part, part.data)
    )


def _draw_access(
    variant: NntpVariant, spools: Sequence[str], stream: Stream
) -> dict[str, files.Access]:
    def some(span: tuple[int, int], among: Sequence[str] = spools) -> list[str]:
        return stream.sample(among, stream.between(*span))

    implicit = some(variant.implicit_tls)
    upgraded = some(variant.starttls, [spool for spool in spools if spool not in implicit])
    logins, waiting, limited = (
        some(variant.logins),
        some(variant.mode_reader),
        some(variant.limited),
    )
    return {
        spool: files.Access(
            tls="implicit" if spool in implicit else "starttls" if spool in upgraded else "none",
            username=f"reader-{stream.token(4)}" if spool in logins else None,
            password=stream.token(20) if spool in logins else None,
            needs_mode_reader=spool in waiting,
            connections=stream.between(1, _MOST_AT_ONCE) if spool in limited else None,
        )
        for spool in spools
    }


def _setup(
    parts: list[Post], recovery: list[Post], spools: Sequence[str], access: dict[str, files.Access]
) -> files.Setup:
    held = [part for part in parts if part.intact_on(spools)]
    return files.Setup(
        access=access,
        encodings=tuple(sorted({part.encoding for part in held})),
        has_escapes=any(
            b"=" in line for p in held if p.encoding == "yenc" for line in body(p, p.data)[2:-1]
        ),
        faults={part.message_id: dict(part.faults) for part in parts if part.faults},
        mistaken_for={part.message_id: part.mistaken_for for part in parts if part.mistaken_for},
        recovery_data=tuple(post.message_id for post in recovery),
        recovery_blocks=tuple(post.message_id for post in recovery if ".vol" in post.place.name),
    )


def _write_access(root: Path, setup: files.Setup, stream: Stream) -> None:
    accounts = {
        spool: access.model_dump(exclude={"needs_mode_reader"})
        for spool, access in setup.access.items()
    }
    write_json(root / files.ACCOUNTS, {"format": 1, "spools": accounts})
    if setup.has_tls():
        from degenbench_kits.nntp.generate.certificates import make_certificates

        authority, identity = make_certificates(stream)
        (root / files.AUTHORITY).write_bytes(authority)
        (root / files.IDENTITY).write_bytes(identity)


def _blanks(setup: files.Setup, is_nzb: bool, has_decoys: bool) -> dict[str, object]:
    """Each blank gets the passages that apply, in the order in which the file has them."""
    applies = {
        "basic": not setup.access,
        "wide": bool(setup.access),
        "json": not is_nzb,
        "nzb": is_nzb,
        "decoys": has_decoys,
        "tls": setup.has_tls(),
        "guarded": bool(setup.guarded_passwords()),
        "complete": bool(setup.access) and not setup.recovery_data,
        "lost": bool(setup.recovery_data),
    }
    passages = tomllib.loads(resources.files(__package__).joinpath("passages.toml").read_text())
    return {
        "group": files.GROUP,
        "is_search": False,
        **{
            blank: "".join(text for case, text in texts.items() if applies[case])
            for blank, texts in passages.items()
        },
    }
