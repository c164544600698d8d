"""Finishing an interrupted upgrade with the smallest change, and without losing anything."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from degenbench import DegenbenchError
from degenbench.formats import DebianPackage, DebianRelation, read_stanzas
from degenbench.kit import Job
from degenbench_reference.packages.pool import Deb, read_pool, slot_of
from degenbench_reference.packages.settings import own_settings
from degenbench_reference.packages.smallest import smallest_change
from degenbench_reference.packages.survey import WRITE, Files, read_files, shell

_DATABASE = "var/lib/dpkg"
_LOG = "var/log/apt/term.log"
_DPKG = "dpkg --force-confnew --auto-deconfigure"
_GUARD = re.compile(r'--compare-versions "\$2" lt-nl ([^\s;]+)')
_HELPER = re.compile(r'\[ -x "\$DPKG_ROOT/(\S+)" \]')
_CONVERT = """
for table in var/lib/"$1"/*.table; do
  sh -c "$2" <"$table" >"$table.new"
  mv "$table.new" "$table"
done
"""
_CONFIGURE_WITHOUT = f"""
name=$1; shift
for table; do mv "$table" "$table.done"; done
{_DPKG} --configure "$name"
for table; do mv "$table.done" "$table"; done
"""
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
    fragments = list(server.fragments(final))
    job.tell(f"Finish what was interrupted, and change {len(change)} packages")
    server.resume_conversions()
    for debs in server.detours(final):
        _install(job, debs)
    if gone := [slot for slot, deb in change.items() if not deb]:
        shell(job, 'dpkg --force-depends --remove "$@"', *gone)
    shell(job, f'{_DPKG} --unpack "$@"', *(deb.path for deb in change.values() if deb))
    shell(job, f"{_DPKG} --configure --pending")
    job.tell("Mend the diversions, the damaged files and the site's settings")
    _mend_diversions(job, server.before, final)
    _install(job, _damaged(job, final.values()))
    shell(job, _RUN_TRIGGERS)
    shell(job, WRITE, *fragments)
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
        last_run = files[_LOG].decode().rpartition("Log started:")[2]
        self._replaced = dict(re.findall(r"(?m)^Unpacking (\S+) .* over \((.*)\)", last_run))
        self._said = {part.split()[0]: part for part in last_run.split("\nSetting up ")[1:]}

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

    def fragments(self, final: Mapping[str, Deb]) -> Iterator[str]:
        """The path and text of a last fragment for each service."""
        for slot, record in self._records.items():
            if "conffiles" in record:
                name = record["package"]
                old = self._pool[slot][self._replaced.get(name, record["version"])]
                yield f"etc/{name}/conf.d/zz-site.conf"
                yield own_settings(self._job, old, final[slot], self._files, self._said.get(name))

    def resume_conversions(self) -> None:
        """Do what the last run left undone, by its log, and nothing twice."""
        for slot, record in self._records.items():
            name = record["package"]
            if name not in self._said:
                continue
            done = re.findall(r"(?m)^Converted (\S+)\.$", self._said[name])
            helper = _HELPER.search(self.before[slot].postinst)
            if record["status"].endswith("half-configured"):
                shell(self._job, _CONFIGURE_WITHOUT, name, *(f"var/lib/{name}/{n}" for n in done))
            elif helper and not done:
                debs = (deb for builds in self._pool.values() for deb in builds.values())
                code = next(deb.files[helper[1]] for deb in debs if helper[1] in deb.files)
                shell(self._job, _CONVERT, name, code.decode())

    def detours(self, final: Mapping[str, Deb]) -> tuple[list[Deb], list[Deb]]:
        """Versions with a conversion that the target lacks; then targets that cannot wait.

        Where the target has the same conversion, its own is trusted over an earlier version's.
        """
        staying = {path for deb in final.values() for path in deb.files}
        leaving = {path for deb in self.before.values() for path in deb.files} - staying
        stones, urgent = [], []
        for slot, record in self._records.items():
            if "conffiles" not in record:
                continue
            target, configured = final[slot], record["version"]
            if record["status"].endswith("unpacked"):
                configured = record["config-version"]
            stones += [
                deb
                for version, deb in self._pool[slot].items()
                if deb.is_after(configured)
                and target.is_after(version)
                and {*_GUARD.findall(deb.postinst)} - {*_GUARD.findall(target.postinst)}
            ]
            if any(f"/{path}" in target.postinst for path in leaving):
                urgent.append(target)
        return stones, urgent


def _install(job: Job, debs: Iterable[Deb]) -> None:
    if paths := [deb.path for deb in debs]:
        shell(job, f'{_DPKG} --install "$@"', *paths)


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


def _damaged(job: Job, debs: Iterable[Deb]) -> Iterator[Deb]:
    """By the packages themselves, since dpkg's lists and checksums may share the damage."""
    files = read_files(job, "usr", f"{_DATABASE}/diversions")
    diverted = _diversions(files)
    for deb in debs:
        places = {path: to for path, (to, by) in diverted.items() if by != deb.package.name}
        shipped = ((path, data) for path, data in deb.files.items() if path.startswith("usr/"))
        if any(files.get(places.get(path, path)) != data for path, data in shipped):
            yield deb
