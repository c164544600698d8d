"""The services, which have settings, tables and a template that the site may have replaced.

Whatever a vendor does to a faulty service it also does to healthy ones, where it meets nothing of
the site's.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from importlib import resources
from typing import get_args

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade import tables
from degenbench_kits.packages.generate.upgrade.logs import DISPLACED
from degenbench_kits.packages.generate.upgrade.server import (
    AGES,
    MIDDLE,
    NEW,
    OLD,
    OLDER,
    Server,
    State,
)
from degenbench_kits.packages.generate.upgrade.settings import CHANGES, Settings
from degenbench_kits.packages.generate.upgrade.tables import Conversion, as_text, converted
from degenbench_kits.packages.shared.upgrade import (
    LOCAL,
    NATIVE,
    Edits,
    ServiceTruth,
    Trap,
    UpgradeFault,
    slot_of,
)

_CONVERSIONS: tuple[Conversion, ...] = get_args(Conversion)
_SORTS = ("", " | sort -n", " | sort -u", " | sort -s -k1,1")
# The tables look alike before and after these, unlike after a change of their sizes.
_UNSEEN: tuple[Conversion, ...] = ("swap", "utc")
_IN_TABLES = (
    "silent_skip",
    "half_migrated",
    "skipped_migration",
    "harmful_postinst",
    "helper_dropped",
)


@dataclass
class _Plan:
    """The story of one service."""

    state: State
    is_requested: bool
    age: int = OLD
    """The version that was configured before the interrupted run."""
    since: int = MIDDLE
    """The first version with the later form of the tables."""
    conversion: Conversion | None = None
    faults: list[UpgradeFault] = field(default_factory=list)

    @property
    def final(self) -> int:
        return NEW if self.is_requested else self.age if self.state == "untouched" else MIDDLE


class Services:
    """Adds them to the server, and holds what must be true of them in the end."""

    def __init__(
        self, server: Server, count: int, faults: Collection[UpgradeFault], stream: Stream
    ) -> None:
        self._server, self._stream = server, stream
        self.truths: dict[str, ServiceTruth] = {}
        self.own_files: dict[str, str] = {}
        self.retired: dict[str, str] = {}
        self._helper = server.name("{}-common")
        first = stream.choice(_UNSEEN)
        self._dropped = first, stream.choice([each for each in _CONVERSIONS if each != first])
        """The filters that the helper's middle version and its newest stop shipping."""
        self._add_helper()
        for plan in self._plans(count, faults):
            self._add(server.name("{}d"), plan)

    def _add_helper(self) -> None:
        for age in AGES:
            filters = {
                f"usr/bin/{self._helper}-{each}": f"#!/bin/sh\n{tables.filter_code(each)}\n"
                for each in _CONVERSIONS
                if each not in self._dropped[:age]
            }
            self._server.offer(self._helper, age, files=filters)
        self._server.install(self._helper, state="installed", automatic=True)
        self._server.request(self._helper)

    def _plans(self, count: int, faults: Collection[UpgradeFault]) -> list[_Plan]:
        stream = self._stream
        waiting: tuple[State, ...] = ("untouched", "unpacked")
        special: dict[UpgradeFault, _Plan] = {
            "half_migrated": _Plan("half-configured", stream.chance(0.5)),
            "skipped_migration": _Plan(stream.choice(waiting), True),
            "harmful_postinst": _Plan("unpacked", True),
            "helper_dropped": _Plan("untouched", True, since=stream.between(MIDDLE, NEW)),
            "silent_skip": _Plan("installed", stream.chance(0.5)),
            "overwritten_edit": _Plan("installed", stream.chance(0.5)),
            "stale_backup": _Plan("installed", stream.chance(0.5)),
        }
        for fault, plan in special.items():
            plan.faults = [fault] if fault in faults else []
            plan.conversion = stream.choice(_CONVERSIONS)
        half = special["half_migrated"]
        half.conversion = stream.choice(_UNSEEN) if half.faults else None
        special["silent_skip"].conversion, special["helper_dropped"].conversion = self._dropped
        plans = list(special.values())
        while len(plans) < count:
            state = stream.choice(("untouched", *waiting))
            age = stream.between(OLD, MIDDLE) if state == "untouched" else OLD
            is_requested = len(plans) < 10 or stream.chance(0.7)
            since, conversion = stream.between(MIDDLE, NEW), stream.choice((*_CONVERSIONS, None))
            plans.append(_Plan(state, is_requested, age, since, conversion))
        open_to_edits = [p for p in plans if p.is_requested and p.state in waiting]
        for fault, plan in zip(CHANGES, stream.shuffled(open_to_edits), strict=False):
            plan.faults += [fault] if fault in faults else []
        if "moved_diversion" in faults:
            stream.choice(open_to_edits).faults.append("moved_diversion")
        return plans

    def _add(self, name: str, plan: _Plan) -> None:
        server, stream = self._server, self._stream
        changes = [each for each in CHANGES if each in plan.faults or stream.chance(0.25)]
        if {*plan.faults} & {*CHANGES, "overwritten_edit", "stale_backup"}:
            changes = [each for each in changes if each in plan.faults]
        settings = Settings(name, changes, stream)
        is_moved = "moved_diversion" in plan.faults or stream.chance(0.3)
        templates = [
            f"usr/share/{name}/{'templates/' * (is_moved and age == NEW)}report.tmpl"
            for age in AGES
        ]
        scripts, news = self._scripts(name, plan)
        news[NEW] += ["Follow upstream's layout below /usr/share."] * is_moved
        changelog = ""
        for age in AGES:
            lines = stream.shuffled([*news[age], *settings.news(age)])
            entry = "".join(f"  * {line}\n" for line in ("New upstream release.", *lines))
            changelog = f"{name} ({server.version(name, age)})\n\n{entry}\n{changelog}"
            form = plan.conversion if age >= plan.since else None
            files = {
                f"usr/bin/{name}": _program(name, age, settings, form, templates[age]),
                f"usr/share/doc/{name}/changelog": changelog,
                templates[age]: f"Report of {name} {server.version(name, age)}\n",
                **settings.shipped(age),
            }
            about = {"postinst": scripts[age]}
            server.offer(name, age, {"Depends": [self._helper]}, files=files, about=about)
        server.install(name, plan.age, plan.state)
        if plan.is_requested:
            server.request(name)
        self._edit(name, plan, settings, changes)
        if "moved_diversion" in plan.faults or (not is_moved and stream.chance(0.3)):
            self._divert(name, templates[OLD], templates[plan.final])
        self.truths[name] = ServiceTruth(
            version=server.version(name, plan.final),
            conffile=settings.conffile(plan.final),
            built_in=settings.built_in(plan.final),
            settings=settings.due(plan.final),
            tables=self._fill(name, plan),
        )

    def _scripts(self, name: str, plan: _Plan) -> tuple[list[str], list[list[str]]]:
        """The `postinst` of each version, and what its changelog says of that."""
        stream, conversion = self._stream, plan.conversion
        news: list[list[str]] = [[] for _ in AGES]
        codes, condition = ["" for _ in AGES], ""
        if conversion:
            news[plan.since].append(tables.NEWS[conversion])
            code = tables.filter_code(conversion)
            is_past = plan.since == MIDDLE and (plan.age == MIDDLE or plan.state == "installed")
            gone = self._dropped[: (OLD if plan.age == MIDDLE else MIDDLE) if is_past else NEW]
            may_use_helper = conversion not in gone and "harmful_postinst" not in plan.faults
            needs_helper = {*plan.faults} & {"helper_dropped", "silent_skip"}
            if needs_helper or (may_use_helper and stream.chance(0.8)):
                code = f'"$DPKG_ROOT/usr/bin/{self._helper}-{conversion}"'
                condition = f" &&\n  [ -x {code} ]"
            codes = [code + stream.choice(_SORTS) if age >= plan.since else "" for age in AGES]
            if "half_migrated" in plan.faults:
                codes[MIDDLE] = code
            if "harmful_postinst" in plan.faults:
                cut = tables.filter_code(conversion, cuts_notes=True)
                codes[MIDDLE] = stream.choice(
                    (cut, f"{code} | sort -u -k1,1", f"{code} | sort -un")
                )
            if "skipped_migration" in plan.faults or is_past:
                codes[NEW] = ""
            if codes[MIDDLE] and codes[MIDDLE] != codes[NEW]:
                news[NEW].append("Rework the maintainer scripts.")
        since = self._server.version(name, plan.since)
        return [tables.postinst(name, since, code, condition) for code in codes], news

    def _edit(
        self, name: str, plan: _Plan, settings: Settings, changes: Collection[UpgradeFault]
    ) -> None:
        server, stream, path = self._server, self._stream, settings.conffile(OLD)
        faults = [each for each in plan.faults if each in (*CHANGES, "overwritten_edit")]
        was_replaced = plan.state in ("half-configured", "installed")
        is_edited = bool(faults) or not (was_replaced or "moved_conffile" in changes)
        if is_edited:
            settings.edit(measured=bool(faults) or not changes)
            kept = f"{path}.dpkg-old" if was_replaced else path
            server.files[kept] = settings.text(plan.age, settings.edits).encode()
        if "revived_fragment" in faults or (not changes and stream.chance(0.3)):
            settings.drops_fragment = True
            server.files[settings.fragment(OLD)] = None
        slot, installing = (
            slot_of(name, NATIVE),
            f"Installing new version of config file /{path} ...",
        )
        if was_replaced:
            server.last_run.said[slot] += [*[DISPLACED.format(path)] * is_edited, installing]
        if plan.age == MIDDLE or plan.state == "installed":
            earlier = server.earlier_run
            before = OLD if plan.age == MIDDLE else OLDER
            earlier.upgrades[slot] = server.version(name, before), server.version(name, plan.age)
            earlier.said[slot] = [installing]
            if "stale_backup" in plan.faults or plan.age == MIDDLE or is_edited:
                # An edit that the earlier run displaced, and that the site has long done without.
                earlier.said[slot].insert(0, DISPLACED.format(path))
                server.files.setdefault(f"{path}.dpkg-old", settings.bygone().encode())
        faults += [each for each in plan.faults if each == "stale_backup"]
        for fault in faults:
            naive: Edits = {f"etc/{name}/conf.d/zzzz.conf": settings.naive(fault, plan.final)}
            server.traps[fault] = Trap(check="settings", package=name, naive=naive)

    def _divert(self, name: str, first: str, last: str) -> None:
        server, text = self._server, f"Report for the works council, form {self._stream.token(6)}\n"
        server.diversions.append((first, f"{first}.distrib", LOCAL))
        server.files[first] = text.encode()
        self.own_files[last] = text
        if first != last:
            self.retired[first] = text
            vendors = server.builds[slot_of(name, NATIVE), NEW].files[last].decode()
            trap = Trap(check="diversions", package=name, naive={last: vendors})
            server.traps["moved_diversion"] = trap

    def _fill(self, name: str, plan: _Plan) -> dict[str, str]:
        """Write the tables as the power cut left them. Returns them as they must end."""
        drawn = tables.draw_tables(self._stream)
        configured = MIDDLE if plan.state == "installed" else plan.age
        stop = self._stream.between(1, len(drawn) - 1) if "half_migrated" in plan.faults else -1
        due = {}
        naive: Edits = {}
        if "silent_skip" in plan.faults:
            configured = OLD
        run = self._server.earlier_run if plan.age == MIDDLE else self._server.last_run
        for number, (stem, rows) in enumerate(drawn.items()):
            path, later = f"var/lib/{name}/{stem}.table", converted(rows, plan.conversion)
            is_done = configured >= plan.since or number < stop
            self._server.files[path] = as_text(later if is_done else rows).encode()
            if is_done:
                run.said[slot_of(name, NATIVE)].append(f"Converted {stem}.table.")
            due[path] = as_text(later if plan.final >= plan.since else rows)
            if number < stop:
                naive[path] = as_text(converted(later, plan.conversion))
            elif stop < 0:
                naive[path] = as_text(later[1:] if "harmful_postinst" in plan.faults else rows)
        for fault in plan.faults:
            if fault in _IN_TABLES:
                self._server.traps[fault] = Trap(check="tables", package=name, naive=naive)
        return due


def _program(
    name: str, age: int, settings: Settings, form: Conversion | None, template: str
) -> str:
    built_in = dict(sorted(settings.built_in(age).items()))
    blanks = {
        "NAME": name,
        "COLUMNS": tables.columns(form),
        "TEMPLATE": template,
        "CONFFILE": settings.conffile(age),
        "BUILT_IN": " ".join(f"{key}={value}" for key, value in built_in.items()),
        "KEYS": "|".join(built_in),
        "PRINTED": " ".join(f'"{key}=${key}"' for key in built_in),
    }
    text = resources.files(__package__).joinpath("service.sh").read_text(encoding="utf-8")
    for blank, value in blanks.items():
        text = text.replace(f"@{blank}@", value)
    return text
