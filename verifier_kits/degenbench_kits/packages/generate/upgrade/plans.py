"""The story of each service: how far the interrupted run took it, and which faults it has."""

from collections.abc import Collection
from dataclasses import dataclass, field

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade.server import AGES, MIDDLE, NEW, OLD, State
from degenbench_kits.packages.generate.upgrade.settings import IN_THE_FIX, IN_THE_RUN
from degenbench_kits.packages.generate.upgrade.tables import CONVERSIONS, UNSEEN, Conversion
from degenbench_kits.packages.shared.upgrade import UpgradeFault

IN_TABLES: tuple[UpgradeFault, ...] = (
    "half_migrated",
    "unlogged_table",
    "helper_dropped",
    "silent_skip",
    "missed_guard",
    "repeated_conversion",
    "early_conversion",
    "unpack_order",
    "summer_time",
)
_WAITING: tuple[State, ...] = ("untouched", "unpacked")


@dataclass
class Plan:
    """The story of one service."""

    state: State
    is_requested: bool
    conversion: Conversion | None
    since: int = MIDDLE
    """The first version with the later form of the tables."""
    age: int = OLD
    """The version that was configured before the interrupted run."""
    faults: list[UpgradeFault] = field(default_factory=list)

    @property
    def final(self) -> int:
        """The version at which it must end."""
        return NEW if self.is_requested else self.age if self.state == "untouched" else MIDDLE

    def has(self, *faults: UpgradeFault) -> bool:
        """Whether it has any of these."""
        return any(each in self.faults for each in faults)


def draw_plans(
    count: int, faults: Collection[UpgradeFault], dropped: tuple[Conversion, ...], stream: Stream
) -> list[Plan]:
    """`dropped` are the filters that the helper's middle version and its newest stop shipping."""

    def configured(conversion: Conversion, since: int = MIDDLE) -> Plan:
        return Plan("installed", stream.chance(0.6), conversion, since)

    cut = Plan("half-configured", stream.chance(0.5), None)
    special: dict[UpgradeFault, Plan] = {
        "helper_dropped": Plan("untouched", True, dropped[1], stream.between(MIDDLE, NEW)),
        "early_conversion": Plan("unpacked", True, stream.choice(UNSEEN)),
        "silent_skip": configured(dropped[0]),
        "unpack_order": configured(dropped[0]),
        "missed_guard": configured(stream.choice(UNSEEN)),
        "repeated_conversion": configured(stream.choice(UNSEEN), OLD),
        "summer_time": configured("utc"),
    }
    plans = [
        cut,
        *special.values(),
        *(configured(stream.choice(UNSEEN), age) for age in (OLD, NEW)),
    ]
    special["half_migrated"] = special["unlogged_table"] = cut
    while len(plans) < count:
        state = stream.choice(("untouched", *_WAITING))
        age = stream.between(OLD, MIDDLE) if state == "untouched" else OLD
        is_requested = len(plans) < 13 or stream.chance(0.5)
        conversion = stream.choice((*CONVERSIONS, None))
        plans.append(Plan(state, is_requested, conversion, stream.choice(AGES), age))
    done = stream.shuffled(p for p in plans if p.state == "installed")
    in_the_run: tuple[UpgradeFault, ...] = (*IN_THE_RUN, "overwritten_edit", "stale_backup")
    special.update(zip(in_the_run, done, strict=False))
    fixed = [p for p in plans if p.is_requested and p is not special["rewritten_edit"]]
    special.update(zip(IN_THE_FIX, stream.shuffled(fixed), strict=False))
    special["moved_diversion"] = stream.choice([p for p in fixed if p.state in _WAITING])
    for fault, plan in special.items():
        plan.faults += [fault] if fault in faults else []
    if cut.has(*IN_TABLES):
        cut.conversion = stream.choice(UNSEEN)
    return plans
