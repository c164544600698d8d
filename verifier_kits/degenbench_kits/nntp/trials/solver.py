"""A second solver, on the standard library alone, with a switch for each mistake and detour.

It shares no code with the oracle or the native core, so its passing is independent evidence.
"""

import hashlib
import io
import json
import tarfile
from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

from degenbench.kit import Job
from degenbench_kits.nntp.shared.files import ARCHIVE, REBUILT, REPORT, TRACE
from degenbench_kits.nntp.trials.solver_client import Client, Step
from degenbench_kits.nntp.trials.solver_files import Misreading, payload, read_catalog, repaired

Parts = dict[str, dict[str, Any]]
Copies = dict[str, tuple[str, bytes]]


@dataclass(frozen=True, kw_only=True)
class Solver:
    """With the defaults it is right. Its report is honest about whatever it built."""

    order: Literal["manifest", "subject", "catalog"] = "manifest"
    route: Literal["article", "probe", "number", "detours"] = "article"
    spools: tuple[str, ...] | None = None
    asks_every_spool: bool = False
    keeps_repeats: bool = False
    keeps_decoys: bool = False
    accepts: Literal["good", "same_size", "shorter", "other_article"] = "good"
    misreads: Misreading | None = None
    skips: tuple[Step, ...] = ()
    repairs: bool = True

    def __call__(self, job: Job) -> None:
        """Deliver the three outputs."""
        catalog = read_catalog(job.input)
        listed = json.loads((job.input / "manifest.json").read_bytes())["parts"]
        parts = {part["message_id"]: part for part in listed}
        wanted = self._wanted(catalog, parts)
        requests: list[dict[str, object]] = []
        copies = self._gather(job, wanted, parts, catalog, requests)
        used = [(name, *copies[name]) for name in wanted if name in copies]
        archive = b"".join(data for _, _, data in used)
        counts = Counter(name for name, _ in catalog)
        repeated = [name for name, times in counts.items() if times > 1]
        report = {
            "catalog": {"entries": len(catalog), "unique": len(counts), "repeated": repeated},
            "parts": [
                {"number": 0, "message_id": name, **parts.get(name, {}), "spool": spool}
                | _contents(data)
                for name, spool, data in used
            ],
            "archive": _contents(archive),
            "files": _files_in(archive),
        }
        (job.output / ARCHIVE).write_bytes(archive)
        (job.output / REPORT).write_text(json.dumps(report))
        (job.output / TRACE).write_text(json.dumps({"requests": requests}))

    def _wanted(self, catalog: list[tuple[str, str]], parts: Parts) -> list[str]:
        keys = {
            "manifest": lambda entry: parts.get(entry[0], {}).get("number", len(parts)),
            "subject": lambda entry: entry[1],
            "catalog": lambda entry: 0,
        }
        names = [
            name
            for name, subject in sorted(catalog, key=keys[self.order])
            if name in parts or (self.keeps_decoys and ".par2" not in subject)
        ]
        return names if self.keeps_repeats else list(dict.fromkeys(names))

    def _gather(
        self,
        job: Job,
        wanted: list[str],
        parts: Parts,
        catalog: list[tuple[str, str]],
        requests: list[dict[str, object]],
    ) -> Copies:
        file, copies = job.input / "accounts.json", Copies()
        accounts = json.loads(file.read_bytes())["spools"] if file.exists() else {}
        with ExitStack() as stack:
            clients = [
                stack.enter_context(
                    closing(Client(name, job, accounts.get(name, {}), self.skips, requests))
                )
                for name in self.spools or job.endpoints
            ]
            for name in wanted:
                for client in clients:
                    if name not in copies or self.asks_every_spool:
                        text = self._fetch(client, name)
                        data = text and payload(text, self.misreads)
                        if data and self._is_accepted(data, text, parts.get(name)):
                            copies.setdefault(name, (client.name, data))
            refusals = Counter(r["message_id"] for r in requests if str(r["reply"])[:3] == "430")
            missing = [name for name in parts if name not in copies]
            if missing and self.repairs and all(refusals[n] >= len(clients) for n in missing):
                found = (
                    next(filter(None, (self._fetch(client, name) for client in clients)), b"")
                    for name, subject in catalog
                    if ".par2" in subject
                )
                copies |= _rebuild(missing, parts, copies, tuple(found))
        return copies

    def _is_accepted(self, data: bytes, text: bytes, part: dict[str, Any] | None) -> bool:
        if part is None or _contents(data)["sha256"] == part["sha256"]:
            return True
        is_its_own = f"Message-ID: {part['message_id']}\r\n".encode() in text
        return {
            "same_size": is_its_own and len(data) == part["size"],
            "shorter": is_its_own and len(data) < part["size"],
            "other_article": not is_its_own,
        }.get(self.accepts, False)

    def _fetch(self, client: Client, message_id: str) -> bytes:
        client.next_part()
        if self.route == "probe":
            if client.ask("STAT", message_id) is None:
                return b""
            head, body = client.ask("HEAD", message_id), client.ask("BODY", message_id)
            return (head or b"") + b"\r\n" + (body or b"")
        number = None if self.route == "article" else client.number_of(message_id)
        if self.route == "detours":
            client.ask("ARTICLE", message_id, message_id.strip("<>"))
            client.ask("XHDR", message_id, f"Subject {message_id}")
            client.ask("OVER", message_id, number)
        return client.ask("ARTICLE", message_id, number) or b""


def _rebuild(lost: list[str], parts: Parts, copies: Copies, articles: tuple[bytes, ...]) -> Copies:
    if not articles:
        return {}
    sizes = {name: part["size"] for name, part in parts.items()}
    holed = b"".join(copies[name][1] if name in copies else bytes(sizes[name]) for name in parts)
    whole = repaired(holed, articles)
    ends = dict(zip(parts, accumulate(sizes.values()), strict=True))
    return {name: (REBUILT, whole[ends[name] - sizes[name] : ends[name]]) for name in lost}


def _contents(data: bytes) -> dict[str, object]:
    return {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def _files_in(archive: bytes) -> list[dict[str, object]]:
    files = []
    with suppress(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
        for member in tar:
            if contents := tar.extractfile(member):
                files.append({"path": member.name, **_contents(contents.read())})
    return files
