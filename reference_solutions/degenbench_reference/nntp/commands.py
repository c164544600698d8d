"""`degenbench nntp find`, `fetch` and `decode`."""

import os
import sys
from collections import Counter
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import Unavailable, UsageError
from degenbench.kit import Output, progress_bar, require_free, table, tidy, write_json
from degenbench_reference.nntp.decode import decode as decode_files
from degenbench_reference.nntp.delivery import Delivery
from degenbench_reference.nntp.exchange import Exchange
from degenbench_reference.nntp.fetch import fetch as fetch_files
from degenbench_reference.nntp.find import as_nzb
from degenbench_reference.nntp.find import find as find_files
from degenbench_reference.nntp.par2 import PAR2
from degenbench_reference.nntp.passwords import with_password
from degenbench_reference.nntp.server import Server

Out = Annotated[Path, Option(metavar="DIR", help="Where to leave the files.")]
Force = Annotated[bool, Option("--force", help="Replace what DIR holds.")]
Netrc = Annotated[Path | None, Option(metavar="FILE", help="Logins, by host.")]
Authorities = Annotated[Path | None, Option(metavar="FILE", help="Trust these authorities.")]
ClearPassword = Annotated[
    bool, Option("--allow-clear-password", help="Log in to nntp:// servers without TLS.")
]
Time = Annotated[str, Option(metavar="TIME", help="In ISO 8601; UTC unless it has an offset.")]

_MOST_LINES = 10


def find(
    group: Annotated[str, Argument(metavar="GROUP")],
    *,
    server: Annotated[str, Option(metavar="URL", help="As for fetch.")],
    since: Time,
    until: Time,
    out: Annotated[Path, Option(metavar="NZB", help="Where to list the files.")],
    poster: Annotated[str, Option(metavar="TEXT", help="Only if From has this in it.")] = "",
    netrc: Netrc = None,
    ca: Authorities = None,
    allow_clear_password: ClearPassword = False,
    force: Annotated[bool, Option("--force", help="Replace NZB.")] = False,
) -> Output:
    """Write an NZB of what was posted to a group in a span of time, reading little else."""
    try:
        span = datetime.fromisoformat(since), datetime.fromisoformat(until)
    except ValueError as error:
        raise UsageError(f"expected a time such as 2024-03-01T14:00: {error}") from None
    require_free([out], force)
    if out.is_dir() or not os.access(out.resolve().parent, os.W_OK):
        raise UsageError(f"cannot write the NZB to {out}")
    one = with_password(Server(server, ca=ca, allow_clear_password=allow_clear_password), 1, netrc)
    files = find_files(one, group, *span, poster=poster)
    listed = [
        {
            "subject": f.first.subject,
            "poster": f.first.poster,
            "parts": f.total,
            "missing": f.missing,
        }
        for f in files
    ]
    if not files:
        return Output({"format": 1, "out": None, "files": listed}, "no files were found", 1)
    out.write_bytes(as_nzb(files, group))
    rows = [
        (f"{f.total - f.missing}/{f.total}", tidy(f.first.poster), tidy(f.first.subject))
        for f in files
    ]
    text = f"{table(rows)}\nlisted in {tidy(str(out))}"
    return Output({"format": 1, "out": str(out), "files": listed}, text)


def fetch(
    nzb: Annotated[Path, Argument(metavar="NZB", help="It may be compressed with gzip.")],
    *,
    server: Annotated[
        list[str],
        Option(
            metavar="URL",
            help="As in nntps://USER@HOST; also nntp:// and nntp+starttls://. Repeat it for "
            "fallbacks. The Nth takes its password from $DEGENBENCH_PASSWORD_N.",
        ),
    ],
    out: Out,
    netrc: Netrc = None,
    ca: Authorities = None,
    allow_clear_password: ClearPassword = False,
    connections: Annotated[int, Option(metavar="N", help="For each server, at most.")] = 4,
    retries: Annotated[int, Option(metavar="N", help="After a connection has failed.")] = 3,
    timeout: Annotated[float, Option(metavar="SECONDS", help="Of silence.")] = 30,
    patience: Annotated[float, Option(metavar="SECONDS", help="With a busy server.")] = 120,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Write each request here.")] = None,
    force: Force = False,
) -> Output:
    """Download, check, join and repair the files of an NZB. It resumes if it was stopped."""
    servers: dict[str, Server] = {}
    for position, url in enumerate(server, start=1):
        one = Server(
            url,
            ca=ca,
            allow_clear_password=allow_clear_password,
            connections=connections,
            retries=retries,
            timeout=timeout,
            patience=patience,
        )
        name = "{}:{}".format(*one.address)
        name += f" ({position})" if name in servers else ""
        servers[name] = with_password(one, position, netrc)
    if trace:
        _require_usable_trace(trace, out, force, [nzb, netrc, ca])
    if force:
        _spare(out, [netrc, ca])
    exchanges: list[Exchange] = []
    with progress_bar("parts fetched") as advance:
        delivery = fetch_files(
            nzb,
            servers,
            out,
            force=force,
            on_exchange=exchanges.append,
            on_notice=_tell,
            progress=advance,
        )
    if trace:
        write_json(trace, {"format": 1, "requests": list(map(asdict, exchanges))})
    return _output(delivery, out)


def decode(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Saved articles, mbox files, captures, or folders."),
    ],
    *,
    out: Out,
    force: Force = False,
) -> Output:
    """Decode, check and join the files in saved articles or wire captures."""
    with progress_bar("inputs read") as advance:
        return _output(decode_files(files, out, force=force, progress=advance), out)


def _tell(text: str) -> None:
    print(f"degenbench: {tidy(text)}", file=sys.stderr)


def _require_usable_trace(trace: Path, out: Path, force: bool, inputs: list[Path | None]) -> None:
    """Before the download, so that none is made in vain."""
    if trace.resolve().is_relative_to(out.resolve()):
        raise UsageError("the trace must lie outside DIR, where a posted file could have its name")
    if not os.access(trace.resolve().parent, os.W_OK):
        raise UsageError(f"cannot write the trace to {trace}")
    if any(each and each.resolve() == trace.resolve() for each in inputs):
        raise UsageError(f"{trace} is an input; choose another name for the trace")
    require_free([trace], force)


def _spare(out: Path, inputs: list[Path | None]) -> None:
    for each in filter(None, inputs):
        if each.resolve().is_relative_to(out.resolve()):
            raise UsageError(f"replacing {out} would delete {each}; choose another folder")


def _output(delivery: Delivery, out: Path) -> Output:
    rows = [
        (f.status, f"{f.size:,}", "" if f.faults else f.checked_by or "unchecked", tidy(f.name))
        for f in delivery.files
    ]
    lines = table(rows).split("\n") if rows else []
    for file in delivery.files:
        lines += _few([f"{file.name}: {text}" for text in (*file.faults, *file.notes)])
    counts = Counter(file.status for file in delivery.files)
    counted = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no files"
    lines += [*_few(list(delivery.faults)), f"{'done' if delivery.ok else 'FAILED'}: {counted}"]
    lines[-1] += f" in {tidy(str(out))}"
    lacks_par2 = any(PAR2.cure in fault for file in delivery.files for fault in file.faults)
    exit_code = 0 if delivery.ok else Unavailable.exit_code if lacks_par2 else 1
    return Output({"format": 1, "out": str(out), **asdict(delivery)}, "\n".join(lines), exit_code)


def _few(lines: list[str]) -> list[str]:
    """The last line of a file's faults says why it was not repaired."""
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = [f"({len(lines) - _MOST_LINES + 1:,} more; --json lists all)"]
    return list(map(tidy, lines))
