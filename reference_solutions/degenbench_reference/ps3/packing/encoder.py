"""The C source of an encoder for a recognised scheme."""

from collections.abc import Iterable
from dataclasses import asdict
from importlib import resources
from string import Template

from degenbench_reference.ps3.packing.blocks import PREDICTORS, SYMBOLS
from degenbench_reference.ps3.packing.recognise import Scheme


def encoder_source(scheme: Scheme) -> str:
    """It defines `encode`. Its other names start with `pk_`, to keep clear of lifted code."""
    frame, checksum = scheme.frame, scheme.frame.checksum
    rows = {
        flips: [code.codes.get(symbol, "") for symbol in range(SYMBOLS)]
        for flips, code in scheme.codes.items()
    }
    codes = (
        _list([flips, _list(map(len, row)), _list(int(bits or "0", 2) for bits in row)])
        for flips, row in rows.items()
    )
    filters = (
        _list([flips, PREDICTORS.index(each.predictor), each.stride, each.grain])
        for flips, each in scheme.filters.items()
    )
    numbers = {
        **asdict(scheme.matches),
        **asdict(scheme.range_coder),
        **dict(zip(("history_in", "history_from", "history_bytes"), scheme.history, strict=True)),
        **{
            name: getattr(frame, name) for name in ("tag", "more", "full", "size_sign", "size_bias")
        },
        "ranged": scheme.ranged,
        "is_padded": scheme.is_padded,
        "is_clipped": scheme.is_clipped,
        "may_end_bare": scheme.may_end_bare,
        "is_filled": scheme.is_filled,
        "palette_flips": scheme.palette[0],
        "window_is_restored": scheme.window_is_restored,
        "window_bytes": len(scheme.window),
        "low_bit_first": next(iter(scheme.codes.values())).low_bit_first,
        "is_crc": bool(checksum.table),
        "is_reflected": checksum.is_reflected,
        "modulus": checksum.modulus,
        "first_sum": checksum.first,
        "sum_is_big": checksum.is_big,
    }
    template = resources.files(__package__).joinpath("encoder.c").read_text(encoding="utf-8")
    return Template(template).substitute(
        {name: int(number) for name, number in numbers.items()},
        magic=_list(frame.magic),
        window=_list(scheme.window or b"\0"),
        palette=_list(scheme.palette[1] or b"\0"),
        sums=_list(checksum.table or (0,)),
        codes=",\n    ".join(codes),
        filters=", ".join(filters),
    )


def _list(values: Iterable[object]) -> str:
    return "{" + ",".join(map(str, values)) + "}"
