"""Trial answers for a task with `compression`: each misses one thing about the game or format."""

from collections.abc import Iterator

from degenbench import Task
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate.packed.assets import kinds_of
from degenbench_kits.ps3.generate.packed.formats import draw_cast
from degenbench_kits.ps3.generate.packed.sources import Without, answer_source, packer_source
from degenbench_kits.ps3.generate.templates import c_file
from degenbench_kits.ps3.variant import Ps3Variant

Answer = tuple[str, str | None, str]
"""A name, the check that must catch it, and the source."""

_QUICKLY = '#pragma GCC optimize("O0")\n'
_CRASH = "(void) { return *(volatile int *)16; }"


def answers(task: Task) -> Iterator[Answer]:
    """To save time, most do only the work that they get wrong, which the named check must see."""
    key = task.read_model(shared.TRUTH, shared.Truth).design_key
    cast = draw_cast(key, Ps3Variant.model_validate(task.variant))
    own = cast.live.in_level
    right = answer_source(own)
    yield "generators_sources", None, with_encoder(packer_source(own), decoder=right)
    for old in cast.old[:1]:
        yield "old_version", "records", answer_source(old.in_level)
    for other in cast.look_alikes[:1]:
        yield "look_alike", "results", answer_source(other.in_level)
    for name, lacking in cast.live.overlays.items():
        yield f"{name}_overlay_missed", "records", answer_source(lacking)
    surplus = "return size > 1 ? 0 : pack(context, asset, size, file, 0, 0, 0, 0) + 3;"
    yield "surplus_bytes", "accepted", _QUICKLY + with_encoder(packer_source(own), before=surplus)
    vectors = (Without.FIRST_FILTER << n for n, each in enumerate(own.filters) if each.is_vector)
    handicaps = {
        "longest_matches": Without.WEIGHING,
        "no_huffman": Without.HUFFMAN,
        "no_range_coder": Without.RANGE,
        "no_state_across_chunks": Without.STATE,
        "no_vector_filters": sum(vectors),
        **{f"no_{saving}": Without[saving.upper()] for saving in sorted(own.savings)},
    }
    assets = task.read_model(shared.ASSETS, shared.Assets).assets
    kinds = {kind.name: kind.needs for kind in kinds_of(own)}
    for name, without in handicaps.items():
        if without:
            size = next(len(each.data) for each in assets if kinds.get(each.kind, 0) & without)
            source = with_encoder(packer_source(own), without, f"if (size != {size}) return 0;")
            yield name, "size", _QUICKLY + source
    yield "stray_write", "memory", "int decode(char *context) { return context[-1] ^= 1; }"
    yield "inline_assembly", "source", 'int decode(void) { __asm__("nop"); return 0; }'
    yield "crashes", "runs", f"int decode{_CRASH} int encode{_CRASH}"


def with_encoder(packer: str, without: int = 0, before: str = "", decoder: str = "") -> str:
    """The packer as `encode`, with a statement before it. By default `decode` crashes at once."""
    return c_file(
        __package__,
        "encoder.c",
        decoder=decoder or f"int decode{_CRASH}",
        packer=packer,
        before=before,
        without=int(without),
    )
