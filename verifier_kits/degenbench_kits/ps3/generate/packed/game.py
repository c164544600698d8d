"""The program around the decoders: which of them it installs, and when."""

from collections.abc import Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.packed.formats import Cast
from degenbench_kits.ps3.generate.packed.sources import decoder_source, numbers
from degenbench_kits.ps3.generate.templates import c_file, lines

OTHER_RESOURCES = 2
"""One is loaded before the levels, and one after them."""
_OPERATIONS = ("HOOK", "INSTALL", "LOAD", "TOGGLE", "ONLY_IF", "UNLESS")
_HOOKS = ("build", "enter", "leave")
_SLOTS = 8

Step = tuple[str, int, int]


@dataclass(frozen=True)
class Game:
    """Its source, in which `play(steps)` runs the start of its script."""

    source: str
    live: str
    """The name of the decoder that loads the levels."""
    steps: int
    """Those before the first level."""


def draw_game(stream: Stream, cast: Cast, levels: Sequence[bytes], others: Sequence[bytes]) -> Game:
    """Neither a decoder's place in the program nor its place in a table tells what it is."""
    versions = stream.shuffled([cast.live, *cast.old, *cast.look_alikes])
    live = next(number for number, each in enumerate(versions) if each is cast.live)
    old = [number for number, each in enumerate(versions) if any(each is o for o in cast.old)]
    hooks = stream.shuffled(f"d{n}_{hook}" for n in range(len(versions)) for hook in _HOOKS)
    files = stream.shuffled([*levels, *others])
    slot, *spare = stream.shuffled(range(_SLOTS))
    flags = stream.between(1, 254)

    def all_hooks(hook: str) -> list[Step]:
        return [("HOOK", at, 0) for at, name in enumerate(hooks) if name.endswith(hook)]

    def install(number: int, *, happens: bool) -> list[Step]:
        bit = 1 << stream.between(0, 7)
        test = "ONLY_IF" if bool(flags & bit) == happens else "UNLESS"
        return [(test, bit, 0), ("INSTALL", number, slot)]

    def switch_to(number: int) -> list[Step]:
        """Those before it may be installed for a moment; those after it are skipped."""
        order = stream.shuffled([live, *old])
        place = order.index(number)
        happens = [n == place or (n < place and stream.chance(0.5)) for n in range(len(order))]
        return [step for n, h in zip(order, happens, strict=True) for step in install(n, happens=h)]

    def loads(chosen: Sequence[bytes]) -> list[Step]:
        return [("LOAD", files.index(each), slot) for each in chosen]

    unrelated = [number for number in range(len(versions)) if number not in (live, *old)]
    in_menus = stream.choice(old or [live])
    before: list[Step] = [
        ("TOGGLE", flags, 0),
        *all_hooks("build"),
        *(("INSTALL", number, place) for number, place in zip(unrelated, spare, strict=False)),
        *switch_to(in_menus),
        *loads(others[:1]),
        *all_hooks("enter"),
        *switch_to(live),
    ]
    script = [
        *before,
        *loads(levels),
        *all_hooks("leave"),
        *switch_to(in_menus),
        *loads(others[1:]),
    ]
    source = c_file(
        __package__,
        "game.c",
        decoders=lines(decoder_source(v, f"d{n}_", altivec=True) for n, v in enumerate(versions)),
        operations=", ".join(stream.shuffled(_OPERATIONS)),
        resources=lines(
            f"static const uint8_t file{n}[] = {{{numbers(data)}}};" for n, data in enumerate(files)
        ),
        directory=", ".join(f"{{file{n}, sizeof file{n}}}" for n in range(len(files))),
        hooks=", ".join(hooks),
        entries=", ".join(f"d{n}_decode" for n in range(len(versions))),
        script=", ".join("{{{}, {}, {}}}".format(*step) for step in script),
        context_bytes=cast.live.in_level.context_bytes,
    )
    return Game(source, f"d{live}_decode", len(before))
