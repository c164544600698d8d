"""Judging an encoder by what the original makes of its files, and by their sizes."""

from collections.abc import Sequence

from degenbench import Task
from degenbench.kit import Findings, Mismatch
from degenbench_hw import Function, Machine, Outcome, read_executable
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.shared import Asset, Assets

CHECKS = {
    "encoder": "a file within the budget, and nothing else changed",
    "accepted": "a file that the original unpacks to the asset",
    "size": "a file within the bound",
}
_MOST_FOR_TOO_LARGE = 0.25


def check_files(
    findings: Findings, task: Task, assets: Assets, address: int, outcomes: Sequence[Outcome]
) -> list[tuple[str, float]]:
    """Add the `CHECKS`. Returns each asset's kind, and the credit for its file."""
    credits = [(asset.kind, 0.0) for asset in assets.assets]
    if not outcomes:
        findings.fail("encoder", CHECKS["encoder"], Mismatch(f"{shared.ENCODER} is not defined"))
        findings.skip_rest("there is no encoder")
        return credits
    game, faults = read_executable(task.path / shared.GAME), dict[str, list[Mismatch]]()
    with assets.original(game) as machine:
        for index, (asset, outcome) in enumerate(zip(assets.assets, outcomes, strict=False)):
            if fault := _fault(machine, game.function(address), asset, outcome):
                check, hint, seen = fault
                observed = f"{seen} (asset {index}, {asset.kind}, {len(asset.data):,} bytes)"
                faults.setdefault(check, []).append(Mismatch(hint, observed=observed))
            if not fault:
                credits[index] = asset.kind, 1.0
            elif fault[0] == "size":
                credits[index] = asset.kind, _MOST_FOR_TOO_LARGE * asset.bound / outcome.int32
    total, all_sound = len(credits), True
    for name, expected in CHECKS.items():
        if found := faults.get(name):
            hint = f"{found[0].hint}; wrong on {len(found)} of {total} assets"
            findings.fail(name, expected, Mismatch(hint, observed=found[0].observed))
        elif all_sound:
            findings.check(name, expected, lambda: f"right on {total} assets")
        else:
            findings.skip(name, "not every asset got this far")
        all_sound &= not found
    findings.measure("assets_packed", sum(credit == 1 for _, credit in credits), total)
    return credits


def _fault(
    original: Machine, decode: Function, asset: Asset, outcome: Outcome
) -> tuple[str, str, str] | None:
    """The first check that one call fails, a hint, and what was observed."""
    if outcome.stop != "returned":
        hint = "a call crashed" if outcome.stop == "fault" else "a call used up its budget"
        return "encoder", hint, outcome.detail
    context, data, room = outcome.buffers
    if outcome.strays or outcome.clobbered or (context, data) != (asset.context, asset.data):
        return "encoder", "a call changed more than its file", "a stray write"
    if not 0 < (size := outcome.int32) <= len(room):
        return "encoder", "a result is not the size of a file", f"the result {size}"
    unpacked = original.call(decode, context, room[:size], size, bytes(len(data)), len(data))
    if unpacked.stop != "returned" or (unpacked.int32, unpacked.buffers[2]) != (len(data), data):
        seen = unpacked.detail or f"the original returns {unpacked.int32}"
        return "accepted", "the original does not give the asset back", seen
    if size > asset.bound:
        return "size", "a file is too large", f"{size} bytes, and not {asset.bound}"
    return None
