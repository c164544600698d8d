"""What runs on this machine, and how to get the rest."""

import platform

import degenbench_native
from degenbench._base.entry_points import KITS, registered
from degenbench._base.errors import DegenbenchError, Unavailable
from degenbench._base.stored import Value
from degenbench._base.version import __version__
from degenbench._model.registry import kit_of, oracle_of
from degenbench._running.quality import SCB_CHECK
from degenbench._sandbox import best_level


class Readiness(Value):
    """Whether a part runs here. Each line of `missing` ends with its cure."""

    name: str
    ready: bool
    missing: tuple[str, ...]


class Diagnosis(Value):
    """The state of this installation. `sandbox` is the best level, or None."""

    version: str
    python: str
    platform: str
    kernels: dict[str, str]
    sandbox: str | None
    parts: tuple[Readiness, ...]
    optional: tuple[Readiness, ...]
    """Programs without which every task still runs and gets its verdict."""


def doctor() -> Diagnosis:
    """Try the sandbox and each family's needs."""
    try:
        level, missing = best_level(), []
    except Unavailable as error:
        level, missing = None, [str(error)]
    sandbox = Readiness(name="sandbox", ready=not missing, missing=tuple(missing))
    lacking = () if SCB_CHECK.is_met() else (f"only for verbosity and erosion: {SCB_CHECK.cure}",)
    return Diagnosis(
        version=__version__,
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        kernels=degenbench_native.kernels(),
        sandbox=level,
        parts=(sandbox, *map(_readiness, registered(KITS))),
        optional=(Readiness(name=SCB_CHECK.name, ready=not lacking, missing=lacking),),
    )


def _readiness(family: str) -> Readiness:
    missing = []
    for find in (kit_of, oracle_of):
        try:
            missing += [f"{n.name}: {n.cure}" for n in find(family).needs if not n.is_met()]
        except DegenbenchError as error:
            missing.append(str(error))
    return Readiness(name=family, ready=not missing, missing=tuple(dict.fromkeys(missing)))
