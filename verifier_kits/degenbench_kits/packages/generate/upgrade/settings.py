"""A service's settings: what each version ships, what the site made of them, and what must hold.

A setting goes by the key of the oldest version, and its value by what it meant there.
"""

from collections.abc import Collection, Mapping

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade.server import MIDDLE, NEW, OLD
from degenbench_kits.packages.shared.upgrade import UpgradeFault

IN_THE_RUN: tuple[UpgradeFault, ...] = (
    "shadowed_setting",
    "revived_fragment",
    "woken_edit",
    "rewritten_edit",
)
"""What a middle version may have done in the interrupted run."""
IN_THE_FIX: tuple[UpgradeFault, ...] = (
    "changed_count",
    "changed_unit",
    "changed_scope",
    "reused_name",
)
"""What a newest version may do. Any of these is a fault only where it meets the site's edit."""

# A key, its meaning, its unit, and a unit that is 60 times finer.
_MEASURED = (
    ("timeout", "How long to wait for a peer", "minutes", "seconds"),
    ("retention", "How long to keep a finished job", "hours", "minutes"),
    ("lease", "How long a worker may hold a job", "minutes", "seconds"),
    ("sweep", "How often to tidy the spool", "hours", "minutes"),
)
# Two keys, and the name to which the first moves when the second takes its own.
_NEIGHBOURS = (
    ("backlog", "queue", "listen"),
    ("batch", "chunk", "prefetch"),
    ("handles", "sockets", "files"),
)
_SHARES, _TRIES, _EXTRAS = ("sessions", "buffers"), ("retries", "redial"), ("sampling", "history")
_MEANINGS = {
    "workers": "How many workers to start",
    "backlog": "How many connections may wait",
    "queue": "How many jobs may wait",
    "batch": "How many jobs to take at once",
    "chunk": "How many records to write at once",
    "handles": "How many files to keep open",
    "sockets": "How many sockets to keep open",
    "sessions": "How many sessions to allow",
    "buffers": "How many buffers to set aside",
    "retries": "How many attempts a job gets",
    "redial": "How many calls a silent peer gets",
    "sampling": "How many jobs in a thousand to trace",
    "history": "How many reports to keep",
} | {key: meaning for key, meaning, _, _ in _MEASURED}
_REWRITE = """\
  for file in "$DPKG_ROOT/etc/{name}/conf.d"/*.conf; do
    [ -f "$file" ] || continue
    value=$(sed -n 's/^{key} = //p' "$file")
    [ -z "$value" ] || sed -i "s/^{key} = .*/{key} = $((value + 1))/" "$file"
  done
"""


class Settings:
    """Seven settings, of which the vendor sets one in a fragment."""

    def __init__(
        self,
        name: str,
        faults: Collection[UpgradeFault],
        possible: Collection[UpgradeFault],
        stream: Stream,
    ) -> None:
        """The vendor also makes some `possible` changes, where they meet nothing of the site's."""
        self._name, self.conffile = name, f"etc/{name}/{name}.conf"
        self._measured, _, self._unit, self._finer = stream.choice(_MEASURED)
        self._left, self._right, self._moved = stream.choice(_NEIGHBOURS)
        self._share, self._tries, self._extra = map(stream.choice, (_SHARES, _TRIES, _EXTRAS))
        self._about: dict[UpgradeFault, str] = {
            "shadowed_setting": self._measured,
            "revived_fragment": self._extra,
            "woken_edit": self._extra,
            "rewritten_edit": self._tries,
            "changed_count": self._tries,
            "changed_unit": self._measured,
            "changed_scope": self._share,
            "reused_name": self._left,
            "overwritten_edit": "workers",
        }
        editable = [self._measured, self._left, self._share, self._tries, "workers"]
        self._order = stream.shuffled([*editable, self._right])
        numbers = iter(stream.sample(range(2, 100), 26))
        self._built_in, self._first, own = (
            {key: next(numbers) for key in (*self._order, self._extra)} for _ in range(3)
        )
        self._later = {
            MIDDLE: (self._right, next(numbers)),
            NEW: (stream.choice((self._share, self._tries)), next(numbers)),
        }
        self._tuned = next(numbers)
        self._bygone = {key: next(numbers) for key in (self._measured, "workers")}
        self.changes = [each for each in faults if each in self._about]
        edited = {self._about[each] for each in self.changes} | {stream.choice(editable)}
        edited |= {"workers"} if "changed_scope" in faults else set()
        taken = set(edited)
        for each in possible:
            if self._about[each] not in taken and stream.chance(0.35):
                self.changes.append(each)
                taken.add(self._about[each])
        self.edits = {key: own[key] for key in self._order if key in edited}
        self._dormant = {self._extra: own[self._extra]} if "woken_edit" in faults else {}
        self.drops_fragment = "revived_fragment" in faults or (
            self._extra not in taken and stream.chance(0.15)
        )
        self.is_rewritten = "rewritten_edit" not in faults or stream.chance(0.5)
        """Whether the guard of the step that rewrites fragments held."""

    def fragment(self, age: int) -> str:
        """The path of the fragment that every version has."""
        number = 40 if self._has("revived_fragment", age) else 20
        return f"etc/{self._name}/conf.d/{number}-extras.conf"

    def shipped(self, age: int) -> dict[str, str]:
        """The conffiles of a version."""
        extra = self._text(age, {self._extra: self._first[self._extra]})
        if self._has("woken_edit", age):
            extra = extra.replace("\n", "\n#", 1)
        files = {self.conffile: self.text(age, {}), self.fragment(age): extra}
        if self._has("shadowed_setting", age):
            tuning = self._text(age, {self._measured: self._tuned})
            files[f"etc/{self._name}/conf.d/60-tuning.conf"] = tuning
        return files

    def text(self, age: int, edits: Mapping[str, int]) -> str:
        """The main file of a version, with some values changed."""
        values = self._defaults(age) | {**edits}
        return self._text(age, {key: values[key] for key in self._order})

    def own_fragment(self) -> str:
        """The site's edits as a file of its own, as the interrupted run left that."""
        return _lines(self._spelt(MIDDLE if self.is_rewritten else OLD, self.edits | self._dormant))

    def rewriting(self) -> str:
        """Shell code that carries fragments over to the later way of counting."""
        return _REWRITE.format(name=self._name, key=self._tries)

    def bygone(self) -> str:
        """The main file with edits that the site has given up."""
        return self.text(OLD, self._bygone)

    def built_in(self, age: int) -> dict[str, int]:
        """The values that hold where no file says otherwise."""
        return self._spelt(age, self._built_in, self._built_in["workers"])

    def due(self, age: int) -> dict[str, int]:
        """The site's own values, and that version's for the rest."""
        values = self._defaults(age)
        if self._has("shadowed_setting", age):
            values[self._measured] = self._tuned
        if self.drops_fragment or self._has("woken_edit", age):
            values[self._extra] = self._built_in[self._extra]
        return self._spelt(age, values) | self._spelt(age, self.edits, self.edits.get("workers"))

    def naive(self, fault: UpgradeFault, age: int) -> str:
        """A last fragment with the effect of overlooking the fault."""
        if fault == "stale_backup":
            return self._text(age, self._bygone)
        key = self._about[fault]
        if fault in IN_THE_FIX:
            return _lines({key: self.edits[key]})
        if fault == "rewritten_edit":
            return _lines({key: self.edits[key] + 2 * self.is_rewritten})
        value = self._tuned if fault == "shadowed_setting" else self._first[key]
        return self._text(age, {key: self._dormant.get(key, value)})

    def news(self, age: int) -> list[str]:
        """Lines for the changelog, which tells of the packaging and not all that upstream did."""
        if age == OLD:
            return []
        lines: dict[UpgradeFault, str] = {
            "changed_unit": f"Durations have a resolution of {self._finer}, and are given in them.",
            "shadowed_setting": "Ship upstream's tuning.",
            "revived_fragment": "Renumber the fragments.",
            "woken_edit": f"Revise the default of {self._extra}.",
            "changed_scope": f"Revise the default of {self._share}.",
            "changed_count": f"Revise the default of {self._tries}.",
            "rewritten_edit": f"Revise the default of {self._tries}.",
        }
        told = {v for k, v in lines.items() if self._has(k, age) and not self._has(k, age - 1)}
        return sorted(told | {f"Revise the default of {self._later[age][0]}."})

    def _has(self, change: UpgradeFault, age: int) -> bool:
        return change in self.changes and age >= (MIDDLE if change in IN_THE_RUN else NEW)

    def _counts_first(self, age: int) -> bool:
        return self._has("changed_count", age) or self._has("rewritten_edit", age)

    def _defaults(self, age: int) -> dict[str, int]:
        return self._first | dict(pair for since, pair in self._later.items() if since <= age)

    def _spelt(
        self, age: int, values: Mapping[str, int], workers: int | None = None
    ) -> dict[str, int]:
        shifted = {self._left: self._moved, self._right: self._left}
        names = shifted if self._has("reused_name", age) else {}
        factors = {self._measured: 60} if self._has("changed_unit", age) else {}
        if self._has("changed_scope", age):
            factors[self._share] = workers or self._first["workers"]
        more = {self._tries: int(self._counts_first(age))}
        return {names.get(k, k): v * factors.get(k, 1) + more.get(k, 0) for k, v in values.items()}

    def _text(self, age: int, values: Mapping[str, int]) -> str:
        is_total = self._has("changed_scope", age)
        details = {
            self._measured: f", in {self._finer if self._has('changed_unit', age) else self._unit}",
            self._share: ", for all workers together" if is_total else ", for each worker",
            self._tries: ", counting the first" if self._counts_first(age) else ", after the first",
        }
        return "\n".join(
            f"# {_MEANINGS[key]}{details.get(key, '')}.\n{_lines(self._spelt(age, {key: value}))}"
            for key, value in values.items()
        )


def _lines(values: Mapping[str, int]) -> str:
    return "".join(f"{key} = {value}\n" for key, value in values.items())
