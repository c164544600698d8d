"""What the interrupted run did to a service. Its scripts are run again on probes, to undo that."""

import re
from collections.abc import Mapping

from degenbench.kit import Job
from degenbench_reference.packages.pool import Deb
from degenbench_reference.packages.survey import Files, in_scratch
from degenbench_reference.packages.tables import PROBE, Form

_SETTING = re.compile(rb"(?m)^(\w+) = (\d+)$")
_REPLAY = """
export DPKG_ROOT=$PWD
[ ! -d early ] || { chmod -R +x early; mv early usr; }
[ ! -f preinst ] || sh preinst upgrade "$2" >&2
rm -rf usr
[ ! -d late ] || { chmod -R +x late; mv late usr; }
[ ! -f postinst ] || sh postinst configure "$2" >&2
cat "var/lib/$1/probe.table" "etc/$1/conf.d/probe.conf"
"""


class LastRun:
    """By apt's `term.log`, the packages, and the files as the power cut left them."""

    def __init__(
        self, log: str, now: Mapping[str, Deb], pool: Mapping[str, Mapping[str, Deb]], files: Files
    ) -> None:
        """`now` and `pool` go by name."""
        log = log.rpartition("Log started:")[2]
        unpacked = re.findall(r"(?m)^Unpacking (\S+) .* over \((.*)\)", log)
        self._now, self._files = now, files
        self._order = [name for name, _ in unpacked]
        self._said = {part.split()[0]: part for part in log.split("\nSetting up ")[1:]}
        self.then = {**now} | {name: pool[name][version] for name, version in unpacked}
        """What was installed when it began."""

    def undo(self, job: Job, name: str) -> tuple[Files, dict[str, Form]]:
        """The service's files in `etc` as they were, and the form that each table has now."""
        old, files = self.then[name], self._files
        site = {path: data for path, data in files.items() if path.startswith(f"etc/{name}/")}
        tables = sorted(p for p in files if re.fullmatch(rf"var/lib/{name}/.*\.table", p))
        forms = dict.fromkeys(tables, Form.expected_by(old))
        if name not in self._order:
            return site, forms
        probe, steps = self._replay(job, name, site)
        for path in tables:
            # The log may lack its last lines, but a script's unfinished file shows where it was.
            if f"{path}.new" in files:
                break
            forms[path] = forms[path].after(probe)
        if name in self._said:
            return self._before_configuring(name, site, steps), forms
        return site, forms

    def _before_configuring(self, name: str, site: Files, steps: Mapping[bytes, int]) -> Files:
        old, new, found = self.then[name], self._now[name], {}
        for path, data in site.items():
            if path not in new.files:
                found[path] = _SETTING.sub(
                    lambda line: b"%s = %d" % (line[1], int(line[2]) - steps[line[1]]), data
                )
            elif f"file '/{path}'" in self._said[name]:
                found[path] = site[f"{path}.dpkg-old"]
            elif path in old.files:
                found[path] = old.files[path]
        return found

    def _replay(self, job: Job, name: str, site: Files) -> tuple[str, dict[bytes, int]]:
        """What the scripts that ran make of a record, and what they add to each setting."""
        deb = self._now[name]
        keys = {key for data in site.values() for key, _ in _SETTING.findall(data)}
        ran = ("preinst", "postinst") if name in self._said else ("preinst",)
        files = {script: deb.about[script] for script in ran if script in deb.about}
        files[f"var/lib/{name}/probe.table"] = PROBE.encode()
        files[f"etc/{name}/conf.d/probe.conf"] = b"".join(b"%s = 0\n" % key for key in keys)
        earlier = self._order[: self._order.index(name)]
        for needed in (each.name for group in deb.package.depends for each in group):
            early = (self._now if needed in earlier else self.then)[needed]
            for stage, helper in (("early", early), ("late", self._now[needed])):
                files |= {p.replace("usr", stage, 1): data for p, data in helper.files.items()}
        printed = in_scratch(job, files, _REPLAY, name, self.then[name].package.version)
        probe, _, settings = printed.partition("\n")
        return probe, {key: int(value) for key, value in _SETTING.findall(settings.encode())}
