"""The C core. It is private to the SDK: use `degenbench.formats`."""

import os
import sys
import warnings

from degenbench_native._malformed import Malformed

if sys.platform == "win32":
    from degenbench_native import twins as _core
else:
    from degenbench_native import _core

BodyDecoder = _core.BodyDecoder
MboxMessage = _core.MboxMessage
TarMember = _core.TarMember
kernels = _core.kernels
lanes = _core.lanes
levels = _core.levels
scan_mbox = _core.scan_mbox
scan_tar = _core.scan_tar
select_level = _core.select_level
sha256_many = _core.sha256_many
sha256_ranges = _core.sha256_ranges

__all__ = [
    "BodyDecoder",
    "Malformed",
    "MboxMessage",
    "TarMember",
    "kernels",
    "lanes",
    "levels",
    "scan_mbox",
    "scan_tar",
    "select_level",
    "sha256_many",
    "sha256_ranges",
]

if _forced := os.environ.get("DEGENBENCH_KERNELS"):
    if _forced in levels():
        select_level(_forced)
    else:
        warnings.warn(
            f"DEGENBENCH_KERNELS={_forced} is ignored; this machine has {', '.join(levels())}",
            RuntimeWarning,
            stacklevel=1,
        )
