"""The services, which have settings, tables and a template that the site may have replaced.

Whatever a vendor does to a faulty service it also does to healthy ones, where it meets nothing of
the site's.
"""

from collections.abc import Collection, Mapping
from importlib import resources
from typing import NamedTuple

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade import tables
from degenbench_kits.packages.generate.upgrade.guards import draw_guard, guarded
from degenbench_kits.packages.generate.upgrade.logs import DISPLACED
from degenbench_kits.packages.generate.upgrade.plans import IN_TABLES, Plan, draw_plans
from degenbench_kits.packages.generate.upgrade.server import AGES, MIDDLE, NEW, OLD, OLDER, Server
from degenbench_kits.packages.generate.upgrade.settings import IN_THE_FIX, IN_THE_RUN, Settings
from degenbench_kits.packages.generate.upgrade.tables import (
    CONVERSIONS,
    UNSEEN,
    as_text,
    converted,
)
from degenbench_kits.packages.shared.upgrade import (
    LOCAL,
    NATIVE,
    Edits,
    ServiceTruth,
    Trap,
    UpgradeFault,
    slot_of,
)

_HEAD = '#!/bin/sh\nset -e\nexport LC_ALL=C\nmkdir -p "$DPKG_ROOT/var/lib/{}"\n'
_INSTALLING = "Installing new version of config file /{} ..."


class _Step(NamedTuple):
    """The part of a maintainer script that converts the tables."""

    script: str = "postinst"
    code: str = ""
    reports: bool = False
    has_run: bool = False
    """Whether it converted all of them in the interrupted run."""


class Services:
    """Adds them to the server, and holds what must be true of them in the end."""

    def __init__(
        self, server: Server, count: int, faults: Collection[UpgradeFault], stream: Stream
    ) -> None:
        self._server, self._stream = server, stream
        self.truths: dict[str, ServiceTruth] = {}
        self.own_files: dict[str, str] = {}
        self.retired: dict[str, str] = {}
        stems = sorted(server.name() for _ in range(count + 1))
        self._helper = f"{stems.pop(count // 2)}-common"
        first = stream.choice(UNSEEN)
        self._dropped = first, stream.choice([each for each in CONVERSIONS if each != first])
        """The filters that the helper's middle version and its newest stop shipping."""
        self._zone = stream.choice(tables.ZONES)
        self._add_helper()
        # The run unpacked by the order of names, and one service must come before the helper.
        early = stems.pop(stream.between(0, count // 2 - 1))
        plans = draw_plans(count, faults, self._dropped, stream)
        plans.sort(key=lambda plan: not plan.has("unpack_order"))
        for stem, plan in zip((early, *stream.shuffled(stems)), plans, strict=True):
            self._add(f"{stem}d", plan)

    def _add_helper(self) -> None:
        for age in AGES:
            filters = {
                f"usr/bin/{self._helper}-{each}": f"#!/bin/sh\n{tables.filter_code(each)}\n"
                for each in CONVERSIONS
                if each not in self._dropped[:age]
            }
            self._server.offer(self._helper, age, files=filters)
        self._server.install(self._helper, state="installed", automatic=True)
        self._server.request(self._helper)

    def _add(self, name: str, plan: Plan) -> None:
        server, stream = self._server, self._stream
        possible = (*(IN_THE_RUN if plan.state == "installed" else ()), *IN_THE_FIX)
        settings = Settings(name, plan.faults, possible, stream)
        is_moved = plan.has("moved_diversion") or stream.chance(0.3)
        templates = [
            f"usr/share/{name}/{'templates/' * (is_moved and age == NEW)}report.tmpl"
            for age in AGES
        ]
        step, rewriting = self._step(name, plan), ""
        if "rewritten_edit" in settings.changes:
            below = MIDDLE if settings.is_rewritten else OLD
            guard = draw_guard(server, name, MIDDLE, below, stream)
            rewriting = guarded("postinst", guard, settings.rewriting())
        changelog = ""
        for age in AGES:
            form = plan.conversion if age >= plan.since else None
            columns = tables.columns(form, self._zone)
            news = [tables.NEWS[form]] if form and age == plan.since else []
            news += ["Follow upstream's layout below /usr/share."] * (is_moved and age == NEW)
            lines = stream.shuffled([*news, *settings.news(age)])
            entry = "".join(f"  * {line}\n" for line in ("New upstream release.", *lines))
            changelog = f"{name} ({server.version(name, age)})\n\n{entry}\n{changelog}"
            files = {
                f"usr/bin/{name}": _program(name, age, settings, columns, templates[age]),
                f"usr/share/doc/{name}/changelog": changelog,
                templates[age]: f"Report of {name} {server.version(name, age)}\n",
                **settings.shipped(age),
            }
            about = dict.fromkeys(("preinst", "postinst"), _HEAD.format(name))
            about[step.script] += step.code if form else ""
            about["postinst"] += rewriting if age >= MIDDLE else ""
            server.offer(name, age, {"Depends": [self._helper]}, files=files, about=about)
        server.install(name, plan.age, plan.state)
        if plan.is_requested:
            server.request(name)
        self._edit(name, plan, settings)
        if plan.has("moved_diversion") or (not is_moved and stream.chance(0.3)):
            self._divert(name, templates[OLD], templates[plan.final])
        self.truths[name] = ServiceTruth(
            version=server.version(name, plan.final),
            conffile=settings.conffile,
            built_in=_printed(settings.built_in(plan.final)),
            settings=_printed(settings.due(plan.final)),
            tables=self._fill(name, plan, step),
        )

    def _step(self, name: str, plan: Plan) -> _Step:
        stream, conversion = self._stream, plan.conversion
        if not conversion:
            return _Step()
        is_due = plan.state != "untouched" and plan.since == MIDDLE
        is_configured = plan.state == "installed"
        may_be_early = (is_configured or not is_due) and not plan.has(
            "silent_skip", "helper_dropped"
        )
        is_early = plan.has("early_conversion", "unpack_order") or (
            may_be_early and stream.chance(0.3)
        )
        code, condition = tables.filter_code(conversion), ""
        gone = self._dropped[: MIDDLE if is_due and is_configured else NEW]
        if plan.has("helper_dropped", "silent_skip", "unpack_order") or (
            conversion not in gone and stream.chance(0.7)
        ):
            code = f'"$DPKG_ROOT/usr/bin/{self._helper}-{conversion}"'
            condition = f" &&\n  [ -x {code} ]"
        reports = plan.state == "half-configured" or (
            not (is_early or plan.has(*IN_TABLES)) and stream.chance(0.4)
        )
        below = plan.since + plan.has("repeated_conversion") - plan.has("missed_guard")
        guard = draw_guard(self._server, name, plan.since, below, stream)
        script = "preinst" if is_early else "postinst"
        body = tables.converting(name, code, reports=reports)
        was_called = is_configured or (is_early and plan.state == "unpacked")
        has_run = was_called and below == MIDDLE and not plan.has("silent_skip")
        return _Step(script, guarded(script, guard, body, condition), reports, has_run)

    def _edit(self, name: str, plan: Plan, settings: Settings) -> None:
        server, path, slot = self._server, settings.conffile, slot_of(name, NATIVE)
        was_replaced = plan.state in ("half-configured", "installed")
        is_displaced = plan.has("overwritten_edit")
        if is_displaced or (not was_replaced and self._stream.chance(0.6)):
            kept = f"{path}.dpkg-old" if is_displaced else path
            server.files[kept] = settings.text(plan.age, settings.edits).encode()
        else:
            server.files[f"etc/{name}/conf.d/10-local.conf"] = settings.own_fragment().encode()
        if settings.drops_fragment:
            server.files[settings.fragment(OLD)] = None
        if was_replaced:
            said = server.last_run.said[slot]
            said += [_INSTALLING.format(settings.fragment(OLD))] * (
                "woken_edit" in settings.changes
            )
            said += [*[DISPLACED.format(path)] * is_displaced, _INSTALLING.format(path)]
        if plan.age == MIDDLE or plan.state == "installed":
            earlier = server.earlier_run
            before = OLD if plan.age == MIDDLE else OLDER
            earlier.upgrades[slot] = server.version(name, before), server.version(name, plan.age)
            earlier.said[slot] = [_INSTALLING.format(path)]
            if plan.has("stale_backup") or plan.age == MIDDLE or is_displaced:
                # An edit that the earlier run displaced, and that the site has long done without.
                earlier.said[slot].insert(0, DISPLACED.format(path))
                server.files.setdefault(f"{path}.dpkg-old", settings.bygone().encode())
        for fault in plan.faults:
            if fault not in (*IN_TABLES, "moved_diversion"):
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

    def _fill(self, name: str, plan: Plan, step: _Step) -> dict[str, str]:
        """Write the tables as the power cut left them. Returns them as they must end."""
        server, slot = self._server, slot_of(name, NATIVE)
        is_shifted = plan.conversion == "utc"
        has_summer = plan.has("summer_time") or (not is_shifted and self._stream.chance(0.5))
        drawn = tables.draw_tables(self._stream, has_summer=has_summer)
        is_cut = plan.has("half_migrated", "unlogged_table")
        done = self._stream.between(2, len(drawn) - 1) if is_cut else len(drawn) * step.has_run
        logged = done - plan.has("unlogged_table")
        due = {}
        naive: dict[UpgradeFault, Edits] = {each: {} for each in plan.faults if each in IN_TABLES}
        for number, (stem, rows) in enumerate(drawn.items()):
            path, later = f"var/lib/{name}/{stem}.table", converted(rows, plan.conversion)
            then = later if plan.age >= plan.since else rows
            now = converted(then, plan.conversion) if number < done else then
            server.files[path] = as_text(now).encode()
            if is_cut and number == done:
                server.files[f"{path}.new"] = as_text(later[:2]).encode()
            report = [f"Converted {stem}.table."] * step.reports
            if number < logged:
                server.last_run.said.get(slot, []).extend(report)
            if plan.age == plan.since:
                server.earlier_run.said.get(slot, []).extend(report)
            right = tables.in_utc(rows) if is_shifted else later
            due[path] = as_text(right if plan.final >= plan.since else rows)
            for fault, edits in naive.items():
                if fault == "unlogged_table" and number != logged:
                    continue
                is_redone = is_cut or plan.has("early_conversion", "unpack_order")
                edits[path] = as_text(converted(now, plan.conversion) if is_redone else now)
        for fault, edits in naive.items():
            server.traps[fault] = Trap(check="tables", package=name, naive=edits)
        return due


def _printed(values: Mapping[str, int]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items()}


def _program(name: str, age: int, settings: Settings, columns: str, template: str) -> str:
    built_in = dict(sorted(settings.built_in(age).items()))
    blanks = {
        "NAME": name,
        "COLUMNS": columns,
        "TEMPLATE": template,
        "CONFFILE": settings.conffile,
        "BUILT_IN": " ".join(f"{key}={value}" for key, value in built_in.items()),
        "KEYS": "|".join(built_in),
        "PRINTED": " ".join(f'"{key}=${key}"' for key in built_in),
    }
    text = resources.files(__package__).joinpath("service.sh").read_text(encoding="utf-8")
    for blank, value in blanks.items():
        text = text.replace(f"@{blank}@", value)
    return text
