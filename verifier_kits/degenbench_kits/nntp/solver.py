"""A second solver, on the standard library alone, with a switch for each mistake and detour.

It shares no code with the oracle or the native core, so its passing is independent evidence.
"""

import base64
import binascii
import email
import hashlib
import io
import json
import socket
import tarfile
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from degenbench.kit import Job, write_json
from degenbench_kits.nntp.files import ARCHIVE, GROUP, MIRROR, PRIMARY, REPORT, TRACE


@dataclass(frozen=True, kw_only=True)
class Solver:
    """With the defaults it is right. Its report is honest about whatever it built."""

    order: Literal["manifest", "subject", "catalog"] = "manifest"
    route: Literal["article", "probe", "number", "detours"] = "article"
    spools: tuple[str, ...] = (PRIMARY, MIRROR)
    asks_every_spool: bool = False
    keeps_repeats: bool = False
    keeps_decoys: bool = False
    checks_hashes: bool = True
    unstuffs: bool = True
    assumes_base64: bool = False

    def __call__(self, job: Job) -> None:
        """Deliver the three outputs."""
        catalog = json.loads((job.input / "catalog.json").read_bytes())["entries"]
        listed = json.loads((job.input / "manifest.json").read_bytes())["parts"]
        parts = {part["message_id"]: part for part in listed}
        requests: list[dict[str, object]] = []
        archive, reported = b"", []
        with ExitStack() as stack:
            clients = [_Client(name, job.endpoints[name], requests, stack) for name in self.spools]
            for message_id in self._wanted(catalog, parts):
                part = parts.get(message_id, {"number": 0, "message_id": message_id})
                for spool, data in self._copies(clients, message_id, part.get("sha256"))[:1]:
                    archive += data
                    reported.append({**part, "spool": spool, **_contents(data)})
        counts = Counter(entry["message_id"] for entry in catalog)
        repeated = [name for name, times in counts.items() if times > 1]
        report = {
            "catalog": {"entries": len(catalog), "unique": len(counts), "repeated": repeated},
            "parts": reported,
            "archive": _contents(archive),
            "files": _files_in(archive),
        }
        (job.output / ARCHIVE).write_bytes(archive)
        write_json(job.output / REPORT, report)
        write_json(job.output / TRACE, {"requests": requests})

    def _wanted(self, catalog: list[dict[str, str]], parts: dict[str, Any]) -> list[str]:
        keys = {
            "manifest": lambda entry: parts.get(entry["message_id"], {}).get("number", len(parts)),
            "subject": lambda entry: entry["subject"],
            "catalog": lambda entry: 0,
        }
        names = [entry["message_id"] for entry in sorted(catalog, key=keys[self.order])]
        names = [name for name in names if name in parts or self.keeps_decoys]
        return names if self.keeps_repeats else list(dict.fromkeys(names))

    def _copies(
        self, clients: list["_Client"], message_id: str, sha256: str | None
    ) -> list[tuple[str, bytes]]:
        copies: list[tuple[str, bytes]] = []
        for client in clients:
            if (not copies or self.asks_every_spool) and (lines := self._fetch(client, message_id)):
                data = self._decode(lines)
                if not self.checks_hashes or sha256 in (None, _contents(data)["sha256"]):
                    copies.append((client.name, data))
        return copies

    def _fetch(self, client: "_Client", message_id: str) -> list[bytes] | None:
        if self.route == "probe":
            if client.ask("STAT", message_id) is None:
                return None
            head, body = client.ask("HEAD", message_id), client.ask("BODY", message_id)
            return [*(head or []), b"\r\n", *(body or [])]
        number = None if self.route == "article" else client.number_of(message_id)
        if self.route == "detours":
            client.ask("ARTICLE", message_id, message_id.strip("<>"))
            client.ask("XHDR", message_id, f"Subject {message_id}")
            client.ask("OVER", message_id, number)
        return client.ask("ARTICLE", message_id, number)

    def _decode(self, lines: list[bytes]) -> bytes:
        text = b"".join(line.removeprefix(b".") if self.unstuffs else line for line in lines)
        if self.assumes_base64:
            with suppress(binascii.Error):
                return base64.b64decode(text.partition(b"\r\n\r\n")[2])
            return b""
        payload = email.message_from_bytes(text).get_payload(decode=True)
        return payload if isinstance(payload, bytes) else b""


class _Client:
    def __init__(
        self, name: str, url: str, requests: list[dict[str, object]], stack: ExitStack
    ) -> None:
        self.name = name
        self._requests = requests
        self._numbers: dict[str, str] = {}
        address = urlsplit(url)
        self._socket = stack.enter_context(
            socket.create_connection((address.hostname, address.port or 119))
        )
        self._incoming = stack.enter_context(self._socket.makefile("rb"))
        self._incoming.readline()

    def ask(
        self, verb: str, message_id: str | None, argument: str | None = None
    ) -> list[bytes] | None:
        """The lines of the reply, still stuffed; None for an error."""
        self._socket.sendall(f"{verb} {argument or message_id}\r\n".encode())
        reply = self._incoming.readline().decode().strip()
        self._requests.append(
            {"spool": self.name, "command": verb, "message_id": message_id, "reply": reply}
        )
        if reply[:3] in ("220", "221", "222", "224"):
            return list(iter(lambda: self._incoming.readline() or b".\r\n", b".\r\n"))
        return [] if reply.startswith("2") else None

    def number_of(self, message_id: str) -> str | None:
        """The article's number in the group, if the spool has it."""
        if not self._numbers:
            self.ask("GROUP", None, GROUP)
            overview = (line.decode().split("\t") for line in self.ask("OVER", None, "1-") or [])
            self._numbers = {fields[4]: fields[0] for fields in overview}
        return self._numbers.get(message_id)


def _contents(data: bytes) -> dict[str, object]:
    return {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def _files_in(archive: bytes) -> list[dict[str, object]]:
    files = []
    with suppress(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
        for member in tar:
            if contents := tar.extractfile(member):
                files.append({"path": member.name, **_contents(contents.read())})
    return files
