"""Fetching a posted TAR, and repairing it."""

import json
import shutil
from pathlib import Path

from degenbench.kit import Job, scratch_folder
from degenbench_reference import nntp

TAR = "station-archive.tar"


def fetch_post(job: Job, nzb: Path, folder: Path, prefix: str = "") -> None:
    """Deliver the TAR, with zeros for what no spool has, and where each part came from."""
    sources: dict[str, str | None] = {}

    def note(exchange: nntp.Exchange) -> None:
        if not sources.get(exchange.message_id):
            sources[exchange.message_id] = None if exchange.fault else exchange.server

    job.tell(f"Fetch the articles of {nzb.name}")
    with scratch_folder() as scratch:
        servers = nntp.servers_of(job, prefix)
        (file,) = nntp.fetch(nzb, servers, scratch / "post", on_exchange=note).files
        folder.mkdir()
        shutil.move(scratch / "post" / file.name, folder / TAR)
    (folder / "sources.json").write_text(json.dumps(sources, indent=2), encoding="utf-8")


def repair_post(job: Job) -> None:
    """`fetch` repairs by itself, if one NZB lists the data and the PAR2 files."""
    data = (job.output / "disk/post.nzb").read_bytes()
    recovery = (job.input / "recovery.nzb").read_bytes()
    job.tell("Fetch the post with its PAR2 files, and rebuild what is missing")
    with scratch_folder() as scratch:
        both = data[: data.rindex(b"</nzb>")] + recovery[recovery.index(b"<file") :]
        (scratch / "both.nzb").write_bytes(both)
        nntp.fetch(scratch / "both.nzb", nntp.servers_of(job), scratch / "post")
        shutil.move(scratch / "post", job.output / "repaired")
