"""What the tests of all kits share."""

from support.machine import require


def require_needs(needs):
    missing = [need for need in needs if not need.is_met()]
    require(not missing, "; ".join(f"{need.name}: {need.cure}" for need in missing))


def failures(verdict):
    """The hint of each check that failed, by its name."""
    return {check.name: check.hint for check in verdict.checks if check.status == "failed"}


def failed(verdict):
    """The names of the checks that failed, in the verdict's order."""
    return list(failures(verdict))
