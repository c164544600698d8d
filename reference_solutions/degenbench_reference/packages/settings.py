"""Carrying a site's settings from one version of a service to another."""

import re

from degenbench.kit import Job
from degenbench_reference.packages.pool import Deb
from degenbench_reference.packages.survey import Files, in_scratch

_SECONDS = {"in minutes": 60, "in hours": 3600}
_DOCUMENTED = re.compile(r"(?m)^# ([^,\n]*)(?:, (.*))?\.\n#?(\w+) =")
_PRINT = 'for root in 0 1 2; do sh "$root/usr/bin/$1"; echo; done'


def settings_for(job: Job, old: Deb, new: Deb, site: Files) -> str:
    """All settings of `new`: its own, but where the files of `site` departed from `old`."""
    name = old.package.name
    program = f"usr/bin/{name}"
    files = {
        f"{number}/{path}": data
        for number, root in enumerate((old.files, {program: old.files[program], **site}, new.files))
        for path, data in root.items()
        if path == program or path.startswith("etc/")
    }
    stock, then, due = (
        {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", printed)}
        for printed in in_scratch(job, files, _PRINT, name).split("\n\n")[:3]
    )
    after = _documented(new)
    for meaning, (key, measure) in _documented(old).items():
        if then[key] != stock[key]:
            successor, new_measure = after[meaning]
            (a, b), (c, d) = (_scale(each, then["workers"]) for each in (measure, new_measure))
            due[successor] = (then[key] * a + b - d) // c
    return "".join(f"{key} = {value}\n" for key, value in due.items())


def _scale(measure: str, workers: int) -> tuple[int, int]:
    """The factor and the addend that turn a value into seconds, or into a total."""
    factor = workers if measure == "for each worker" else _SECONDS.get(measure, 1)
    return factor, int(measure == "after the first")


def _documented(deb: Deb) -> dict[str, tuple[str, str]]:
    """The key and measure of each setting, by what the comment above it says that it means."""
    text = "".join(data.decode() for path, data in deb.files.items() if path.startswith("etc/"))
    return {meaning: (key, measure) for meaning, measure, key in _DOCUMENTED.findall(text)}
