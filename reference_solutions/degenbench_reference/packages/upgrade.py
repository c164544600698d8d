"""Finishing an interrupted upgrade with the smallest change, and without losing anything."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from degenbench import DegenbenchError
from degenbench.formats import DebianPackage, DebianRelation, read_stanzas
from degenbench.kit import Job
from degenbench_reference.packages.last_run import LastRun
from degenbench_reference.packages.pool import Deb, read_pool, slot_of
from degenbench_reference.packages.settings import settings_for
from degenbench_reference.packages.smallest import smallest_change
from degenbench_reference.packages.survey import WRITE, Files, read_files, shell
from degenbench_reference.packages.tables import Form, recast

_DATABASE = "var/lib/dpkg"
_LOG = "var/log/apt/term.log"
_DPKG = "dpkg --force-confnew --auto-deconfigure"
_MOVE_DIVERSION = """
dpkg-divert --local --rename --add "/$2"
mv "$1" "$2"
dpkg-divert --local --no-rename --remove "/$1"
"""
_RUN_TRIGGERS = f"""
while read -r path _; do
  dpkg-trigger --no-await "$path"
done <{_DATABASE}/triggers/File
dpkg --triggers-only --pending
"""


def finish_upgrade(job: Job, at_least: Mapping[str, str]) -> None:
    """Everything is read first, since the first call of dpkg may destroy evidence."""
    job.tell("Read the server as it was left, and find the smallest change")
    server = _Server(job)
    change = server.smallest_change(at_least)
    final = {slot: deb for slot, deb in (server.before | change).items() if deb}
    carried = list(server.carried(final))
    job.tell(f"Finish what was interrupted, and change {len(change)} packages")
    if gone := [slot for slot, deb in change.items() if not deb]:
        shell(job, 'dpkg --force-depends --remove "$@"', *gone)
    shell(job, f'{_DPKG} --unpack "$@"', *(deb.path for deb in change.values() if deb))
    shell(job, f"{_DPKG} --configure --pending")
    job.tell("Mend the diversions, and restore the site's settings and records")
    _mend_diversions(job, server.before, final)
    shell(job, _RUN_TRIGGERS)
    shell(job, WRITE, *carried)
    if added := final.keys() - server.before.keys():
        shell(job, 'apt-mark auto "$@"', *sorted(added))


class _Server:
    """The machine as the power cut left it."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._native = native = shell(job, "dpkg --print-architecture").decode().strip()
        self._files = files = read_files(job, "etc", "srv", "var/lib", _LOG)
        self._pool = read_pool(files, native)
        journal = sorted(p for p in files if re.fullmatch(rf"{_DATABASE}/updates/\d+", p))
        self._records = {
            slot_of(DebianPackage.from_stanza(stanza), native): stanza
            for path in (f"{_DATABASE}/status", *journal)
            for stanza in read_stanzas(files[path])
        }
        self.before = {s: self._pool[s][each["version"]] for s, each in self._records.items()}

    def smallest_change(self, at_least: Mapping[str, str]) -> dict[str, Deb | None]:
        marks = read_stanzas(self._files["var/lib/apt/extended_states"])
        automatic = {f"{each['package']}:{each['architecture']}" for each in marks}
        change = smallest_change(
            (deb.package for deb in self.before.values()),
            (deb.package for builds in self._pool.values() for deb in builds.values()),
            (DebianRelation(name, ">=", version) for name, version in at_least.items()),
            native=self._native,
            needed=self.before.keys() - automatic,
            held=[s for s, each in self._records.items() if each["status"].startswith("hold")],
        )
        if change is None:
            raise DegenbenchError("nothing meets the request")
        return {s: self._pool[s][each.version] if each else None for s, each in change.items()}

    def carried(self, final: Mapping[str, Deb]) -> Iterator[str]:
        """The path and text of each service's tables, and of a last fragment with its settings."""
        run = LastRun(
            self._files[_LOG].decode(),
            {deb.package.name: deb for deb in self.before.values()},
            {deb.package.name: self._pool[slot] for slot, deb in self.before.items()},
            self._files,
        )
        for slot, record in self._records.items():
            if "conffiles" in record:
                name, target = record["package"], final[slot]
                site, forms = run.undo(self._job, name)
                yield f"etc/{name}/conf.d/zz-site.conf"
                yield settings_for(self._job, run.then[name], target, site)
                for path, form in forms.items():
                    yield path
                    yield recast(self._files[path].decode(), form, Form.expected_by(target))


def _diversions(files: Files) -> dict[str, tuple[str, str]]:
    lines = [line.lstrip("/") for line in files[f"{_DATABASE}/diversions"].decode().splitlines()]
    return {p: (to, by) for p, to, by in zip(lines[::3], lines[1::3], lines[2::3], strict=True)}


def _mend_diversions(job: Job, before: Mapping[str, Deb], final: Mapping[str, Deb]) -> None:
    """Let the site's follow a file that has moved, and drop those that a package forgot."""
    for path, (_, by) in _diversions(read_files(job, f"{_DATABASE}/diversions")).items():
        shippers = [deb.package.name for deb in final.values() if path in deb.files]
        if by == ":" and not shippers:
            (slot,) = (slot for slot, deb in before.items() if path in deb.files)
            (moved,) = (p for p in final[slot].files if p.endswith(f"/{posixpath.basename(path)}"))
            shell(job, _MOVE_DIVERSION, path, moved)
        elif by != ":" and by not in shippers:
            shell(job, 'dpkg-divert --package "$1" --rename --remove "/$2"', by, path)
