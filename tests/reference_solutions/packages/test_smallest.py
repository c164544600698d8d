"""The search for the smallest change, held against trying every state."""

import random
from itertools import product

from degenbench.formats import DebianPackage, DebianRelation
from degenbench_reference.packages import smallest_change

NAMES = "abcde"


def package(name, version, **fields):
    fields = {field.replace("_", "-"): value for field, value in fields.items()}
    return DebianPackage.from_stanza({"package": name, "version": version, **fields})


def is_sound(state, wanted):
    groups = [[wanted], *(group for each in state for group in each.depends)]
    return all(any(p.meets(r) for p in state for r in group) for group in groups) and not any(
        a.excludes(b) for a in state for b in state
    )


def test_no_state_is_nearer():
    rng = random.Random(1)

    def relation():
        return f"{rng.choice(NAMES + 'v')} ({rng.choice(('>=', '<<', '='))} {rng.randint(1, 2)})"

    costs = set()
    for _ in range(150):
        options = [
            [
                package(
                    name,
                    version,
                    depends=f"{relation()} | {relation()}" * (rng.random() < 0.8),
                    breaks=relation() * (rng.random() < 0.3),
                    provides=rng.choice(("", "", "v", "v (= 2)")),
                )
                for version in "12"
            ]
            + [None]
            for name in NAMES
        ]
        start, wanted = [rng.choice(each) for each in options], DebianRelation("a", ">=", "2")
        distances = [
            sum(a is not b for a, b in zip(state, start, strict=True))
            for state in product(*options)
            if is_sound([*filter(None, state)], wanted)
        ]
        available = [each for builds in options for each in builds if each]
        change = smallest_change(filter(None, start), available, [wanted], native="amd64")
        assert (None if change is None else len(change)) == min(distances, default=None)
        if change is not None:
            state = {f"{n}:amd64": each for n, each in zip(NAMES, start, strict=True)} | change
            assert is_sound([*filter(None, state.values())], wanted)
            costs.add(len(change))
    assert costs >= {0, 1, 2, 3}


def test_twins_move_together_unless_one_may_go():
    old, new = (
        [package("lib", version, architecture=a, multi_arch="same") for a in ("amd64", "i386")]
        for version in "12"
    )
    wanted = [DebianRelation("lib", ">=", "2")]
    both = smallest_change(old, new, wanted, native="amd64", needed=["lib:i386"])
    assert both == {"lib:amd64": new[0], "lib:i386": new[1]}
    one = smallest_change(old, new[:1], wanted, native="amd64")
    assert one == {"lib:amd64": new[0], "lib:i386": None}
    assert smallest_change(old, new, wanted, native="amd64", held=["lib:i386"]) is None
