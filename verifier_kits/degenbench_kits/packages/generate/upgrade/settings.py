"""A service's settings: what each version ships, what the site made of them, and what must hold."""

from collections.abc import Collection, Mapping

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade.server import MIDDLE, NEW, OLD
from degenbench_kits.packages.shared.upgrade import UpgradeFault

CHANGES: tuple[UpgradeFault, ...] = (
    "moved_conffile",
    "renamed_setting",
    "changed_unit",
    "shadowed_setting",
    "revived_fragment",
)
"""What a newest version may do. Each is a fault only where it meets an edit of the site's."""

# A key, its other name, its meaning, its unit, and a unit that is 60 times finer.
_MEASURED = (
    ("timeout", "peer_wait", "How long to wait for a peer", "minutes", "seconds"),
    ("retention", "keep_for", "How long to keep a finished job", "hours", "minutes"),
    ("lease", "claim_time", "How long a worker may hold a job", "minutes", "seconds"),
    ("sweep", "tidy_every", "How often to tidy the spool", "hours", "minutes"),
)
_COUNTED = {
    "workers": "How many workers to start",
    "backlog": "How many connections may wait",
    "retries": "How often to try a job again",
    "batch": "How many jobs to take at once",
    "sessions": "How many sessions to allow",
    "handles": "How many files to keep open",
    "sampling": "How many jobs in a thousand to trace",
}


class Settings:
    """One measured setting and five counts, of which the last is set in a fragment."""

    def __init__(self, name: str, changes: Collection[UpgradeFault], stream: Stream) -> None:
        self._name, self._changes = name, changes
        self._measured = stream.choice(_MEASURED)
        self._keys = [self._measured[0], *stream.sample(_COUNTED, 5)]
        self._order = stream.shuffled(self._keys[:-1])
        numbers = iter(stream.sample(range(2, 100), 19))
        self._built_in, self._first = ({key: next(numbers) for key in self._keys} for _ in "ab")
        self._later = {MIDDLE: (self._keys[2], next(numbers)), NEW: (self._keys[3], next(numbers))}
        self._tuned = next(numbers)
        self._own = {key: next(numbers) for key in self._keys[:2]}
        self._bygone = {key: next(numbers) for key in self._keys[:2]}
        self.edits: dict[str, int] = {}
        self.drops_fragment = False

    def edit(self, *, measured: bool) -> None:
        """Let the site change a count, and perhaps the measured setting."""
        self.edits = {k: v for k, v in self._own.items() if measured or k != self._keys[0]}

    def conffile(self, age: int) -> str:
        """The path of the main file."""
        stem = "daemon" if self._has("moved_conffile", age) else self._name
        return f"etc/{self._name}/{stem}.conf"

    def fragment(self, age: int) -> str:
        """The path of the fragment that every version has."""
        number = 40 if self._has("revived_fragment", age) else 20
        return f"etc/{self._name}/conf.d/{number}-extras.conf"

    def shipped(self, age: int) -> dict[str, str]:
        """The conffiles of a version."""
        files = {
            self.conffile(age): self.text(age, {}),
            self.fragment(age): self._text(age, {self._keys[-1]: self._first[self._keys[-1]]}),
        }
        if self._has("shadowed_setting", age):
            tuning = self._text(age, {self._keys[0]: self._tuned})
            files[f"etc/{self._name}/conf.d/60-tuning.conf"] = tuning
        return files

    def text(self, age: int, edits: Mapping[str, int]) -> str:
        """The main file of a version, with some values changed."""
        values = self._defaults(age) | {**edits}
        return self._text(age, {key: values[key] for key in self._order})

    def bygone(self) -> str:
        """The main file with edits that the site has given up."""
        return self.text(OLD, self._bygone)

    def built_in(self, age: int) -> dict[str, str]:
        """The values that hold where no file says otherwise."""
        return self._spelt(age, self._built_in)

    def due(self, age: int) -> dict[str, str]:
        """The site's own values, and that version's for the rest."""
        values = self._defaults(age)
        if self._has("shadowed_setting", age):
            values[self._keys[0]] = self._tuned
        if self.drops_fragment:
            values[self._keys[-1]] = self._built_in[self._keys[-1]]
        return self._spelt(age, values | self.edits)

    def naive(self, fault: UpgradeFault, age: int) -> str:
        """A last fragment with the effect of overlooking the fault."""
        if fault == "stale_backup":
            return self._text(age, self._bygone)
        key = self._keys[-1 if fault == "revived_fragment" else 0]
        if fault == "changed_unit":
            return f"{key} = {self.edits[key]}\n"
        value = self._tuned if fault == "shadowed_setting" else self._first[key]
        return self._text(age, {key: value})

    def news(self, age: int) -> list[str]:
        """Lines for the changelog."""
        if age == OLD:
            return []
        key, other, _, _, finer = self._measured
        lines: dict[UpgradeFault, str] = {
            "moved_conffile": "Name the main configuration file as upstream does.",
            "renamed_setting": f"Upstream now calls {key} {other}.",
            "changed_unit": f"Durations have a resolution of {finer}, and are given in them.",
            "shadowed_setting": "Ship upstream's tuning.",
            "revived_fragment": "Renumber the fragments.",
        }
        told = (line for change, line in lines.items() if self._has(change, age))
        return [f"Revise the default of {self._later[age][0]}.", *told]

    def _has(self, change: UpgradeFault, age: int) -> bool:
        return age == NEW and change in self._changes

    def _defaults(self, age: int) -> dict[str, int]:
        return self._first | dict(pair for since, pair in self._later.items() if since <= age)

    def _spelt(self, age: int, values: Mapping[str, int]) -> dict[str, str]:
        key, other = self._measured[:2]
        renamed = {key: other} if self._has("renamed_setting", age) else {}
        factors = {key: 60} if self._has("changed_unit", age) else {}
        return {renamed.get(k, k): str(v * factors.get(k, 1)) for k, v in values.items()}

    def _text(self, age: int, values: Mapping[str, int]) -> str:
        _, _, meaning, unit, finer = self._measured
        measured = f"{meaning}, in {finer if self._has('changed_unit', age) else unit}"
        return "\n".join(
            f"# {_COUNTED.get(key, measured)}.\n{key} = {value}\n"
            for key, value in self._spelt(age, values).items()
        )
