"""Carrying a site's settings from one version of a service to another."""

import re

from degenbench.kit import Job
from degenbench_reference.packages.pool import Deb
from degenbench_reference.packages.survey import Files, shell

_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "": 1}
_DOCUMENTED = re.compile(r"(?m)^# (.*?)(?:, in (\w+))?\.\n(\w+) =")
# The arguments are the package, its name, and the path and text of each of the site's files.
_WITHOUT_AND_WITH = """
root=$(mktemp -d) name=$2
dpkg-deb -x "$1" "$root"
"$root/usr/bin/$name"
echo
find "$root/etc" -type f -delete
shift 2
while [ $# -gt 0 ]; do printf %s "$2" >"$root/$1"; shift 2; done
"$root/usr/bin/$name"
rm -r "$root"
"""


def own_settings(job: Job, old: Deb, new: Deb, files: Files, said: str | None) -> str:
    """A fragment for `new`, with each value in which the site departed from `old`.

    `said` is what the interrupted run printed if it configured the package. That tells which
    conffiles it set aside; any other `.dpkg-old` is from an earlier time.
    """
    name = old.package.name
    site = {path: data for path, data in files.items() if path.startswith(f"etc/{name}/")}
    if said is not None:
        site |= {
            path: site[f"{path}.dpkg-old"] if f"file '/{path}'" in said else old.files[path]
            for path in site.keys() & old.files.keys()
        }
    texts = (each for path, data in site.items() for each in (path, data.decode()))
    printed = shell(job, _WITHOUT_AND_WITH, old.path, name, *texts).decode()
    stock, ours = ({*each.split()} for each in printed.split("\n\n"))
    before, after = _documented(old), _documented(new)
    lines = []
    for line in sorted(ours - stock):
        key, value = line.split("=")
        meaning, unit = next((m, unit) for m, (k, unit) in before.items() if k == key)
        successor, new_unit = after[meaning]
        lines.append(f"{successor} = {int(value) * _SECONDS[unit] // _SECONDS[new_unit]}\n")
    return "".join(lines)


def _documented(deb: Deb) -> dict[str, tuple[str, str]]:
    """The key and unit of each setting, by what the comment above it says that it means."""
    text = "".join(data.decode() for path, data in deb.files.items() if path.startswith("etc/"))
    return {meaning: (key, unit) for meaning, unit, key in _DOCUMENTED.findall(text)}
