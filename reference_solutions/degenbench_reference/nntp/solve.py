"""The task adapter: from the public files and the spools to the three outputs."""

import hashlib
import json
from collections import Counter
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Any

from degenbench import DegenbenchError
from degenbench.formats import hash_tar, sha256_ranges
from degenbench.kit import Job, scratch_folder, some, write_json
from degenbench_reference.nntp import par2
from degenbench_reference.nntp.assembly import Joined
from degenbench_reference.nntp.download import Downloader
from degenbench_reference.nntp.editions import rebuild
from degenbench_reference.nntp.exchange import Exchange
from degenbench_reference.nntp.fetch import Fetcher
from degenbench_reference.nntp.names import read_subject
from degenbench_reference.nntp.notices import standing_notices
from degenbench_reference.nntp.nzb import NzbFile, read_nzb
from degenbench_reference.nntp.reader import Reader
from degenbench_reference.nntp.retrieve import PartNotFound, Wanted, download_of
from degenbench_reference.nntp.server import Server

_ARCHIVE = "station-archive.tar"
_ACCOUNTS = "accounts.json"
_ORDER = "order.json"


def solve(job: Job) -> None:
    """Rebuild the archive, and report only what was measured on the way."""
    report, exchanges = (_search if (job.input / _ORDER).exists() else _follow_manifest)(job)
    requests = [
        {"spool": e.server, "command": "ARTICLE", "message_id": e.message_id, "reply": e.reply}
        for e in exchanges
    ]
    write_json(job.output / "integrity-report.json", report)
    write_json(job.output / "request-trace.json", {"format": 1, "requests": requests})


def _search(job: Job) -> tuple[dict[str, Any], list[Exchange]]:
    order = json.loads((job.input / _ORDER).read_bytes())
    volumes, exchanges = [], []
    with closing(Reader(servers_of(job))) as reader, (job.output / _ARCHIVE).open("wb") as archive:
        job.tell(f"Read the talk in {order['group']}, to find the notices that stand")
        author, notices = standing_notices(reader, order["group"], order["keeper_article"])
        for volume in sorted(order["volumes"], key=lambda volume: volume["number"]):
            if not (notice := notices.get(volume["number"])):
                raise DegenbenchError(f"no notice stands for volume {volume['number']}")
            said = notice.post.exchange.message_id
            job.tell(f"Find and fetch volume {volume['number']}\nIts notice is {said}")
            archive.write(data := rebuild(reader, author, notice, volume["size"]))
            exchanges.append(notice.post.exchange)
            digest = hashlib.sha256(data).hexdigest()
            volumes.append({**volume, "notice": exchanges[-1].message_id, "sha256": digest})
    return {"format": 1, "volumes": volumes}, exchanges


def _follow_manifest(job: Job) -> tuple[dict[str, Any], list[Exchange]]:
    manifest = json.loads((job.input / "manifest.json").read_bytes())
    catalog = _catalog(job.input)
    listed = Counter(message_id for file in catalog for _, message_id in file.segments)
    repeated = [name for name, times in listed.items() if times > 1]
    job.tell(
        f"Read the catalog\n{listed.total()} entries, {len(listed)} unique Message-IDs; "
        f"repeated: {some(repeated) or 'none'}"
    )
    job.tell("Fetch each part, and recover what the primary lacks")
    parts = sorted(manifest["parts"], key=lambda part: part["number"])
    sizes = [part["size"] for part in parts]
    ranges = list(zip(accumulate(sizes, initial=0), sizes, strict=False))
    archive = Joined(job.output / _ARCHIVE, _ARCHIVE)
    exchanges: list[Exchange] = []
    sources = []
    with closing(Downloader(servers_of(job))) as downloader:
        wanted = (download_of(Wanted(part["message_id"], part["sha256"])) for part in parts)
        # The worked example's log is to be the same in every run.
        downloads = downloader.each(wanted, in_turn=not (job.input / _ACCOUNTS).exists())
        with archive.path.open("wb") as file:
            for (offset, _), download in zip(ranges, downloads, strict=True):
                exchanges += download.exchanges
                if download.article:
                    file.seek(offset)
                    file.write(download.article.data)
                    sources.append(download.exchanges[-1].server)
                else:
                    archive.faults.append(f"{download.message_ids[0]} ({download.causes()})")
                    sources.append("par2")
        if archive.faults:
            _repair(archive, catalog, downloader, exchanges)
    size = archive.path.stat().st_size
    whole, *digests = sha256_ranges(archive.path, [(0, size), *ranges])
    if {"size": size, "sha256": whole} != manifest["archive"]:
        raise DegenbenchError("the parts are intact, but do not join to the manifest's archive")
    job.tell(
        f"Decode, check and join\n{len(parts)} parts make {size:,} bytes, with the manifest's "
        f"SHA-256 {whole}"
    )
    members = list(hash_tar(archive.path))
    job.tell(f"Open the TAR\n{len(members)} regular files, each hashed for the report")
    report = {
        "format": 1,
        "catalog": {"entries": listed.total(), "unique": len(listed), "repeated": repeated},
        "parts": [
            {**part, "spool": source, "sha256": digest}
            for part, source, digest in zip(parts, sources, digests, strict=True)
        ],
        "archive": {"size": size, "sha256": whole},
        "files": [{"path": m.path, "size": m.size, "sha256": m.sha256} for m in members],
    }
    return report, exchanges


def _catalog(folder: Path) -> list[NzbFile]:
    if (folder / "catalog.nzb").exists():
        return read_nzb(folder / "catalog.nzb")
    files: dict[str, NzbFile] = {}
    for entry in json.loads((folder / "catalog.json").read_bytes())["entries"]:
        subject = read_subject(entry["subject"])
        file = files.setdefault(subject.name or "", NzbFile(entry["subject"]))
        file.segments.append((subject.number or 1, entry["message_id"]))
    return list(files.values())


def servers_of(job: Job, prefix: str = "") -> dict[str, Server]:
    """The spools of a task, the primary first. `prefix` begins the names of their files."""
    file, ca = job.input / f"{prefix}{_ACCOUNTS}", job.input / f"{prefix}ca.pem"
    accounts: dict[str, Any] = json.loads(file.read_bytes())["spools"] if file.exists() else {}
    servers = {}
    for name in sorted(accounts or job.endpoints, key=lambda name: name != f"{prefix}primary"):
        url, account = job.endpoints[name], accounts.get(name, {})
        if account.get("tls") == "starttls":
            url = url.replace("nntp://", "nntp+starttls://")
        servers[name] = Server(
            url,
            username=account.get("username"),
            password=account.get("password"),
            ca=ca if ca.exists() else None,
            allow_clear_password=account.get("tls") == "none",
        )
    return servers


def _repair(
    archive: Joined, catalog: list[NzbFile], downloader: Downloader, exchanges: list[Exchange]
) -> None:
    listed = [file for file in catalog if ".par2" in file.subject]
    if listed:
        par2.PAR2.require()
    with scratch_folder() as scratch:
        volumes = Fetcher(downloader, scratch, exchanges.append).files(listed)
        par2.repair([archive, *volumes], archive.path.parent)
    if archive.faults:
        raise PartNotFound(f"no good copy of {some(archive.faults, 3)}")
