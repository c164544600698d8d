"""What exists, and what of it runs on this machine."""

import platform

from pydantic_core import to_jsonable_python

import degenbench_native
from degenbench._errors import DegenbenchError, Unavailable
from degenbench._recipe import known_kit
from degenbench._registry import KITS, kit_of, oracle_of, registered
from degenbench._sandbox import best_level
from degenbench._stored import Value
from degenbench._variant_file import starter
from degenbench._version import __version__


class Family(Value):
    """A task family. `presets` gives each preset's values for the `parameters`."""

    name: str
    summary: str
    conditions: tuple[str, ...]
    outputs: tuple[str, ...]
    default_preset: str
    parameters: dict[str, str]
    presets: dict[str, dict[str, object]]
    material: str
    """What a designer may bring, if anything."""
    starter: str
    """A variant file to begin with."""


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


def families() -> list[Family]:
    """Every installed family whose kit loads; `doctor` explains the others."""
    found = []
    for name in registered(KITS):
        try:
            found.append(describe_family(name))
        except Unavailable:
            continue
    return found


def describe_family(name: str) -> Family:
    """One family with its parameters and presets."""
    kit = known_kit(name)
    fields = type(kit.presets[kit.default_preset]).model_fields
    return Family(
        name=name,
        summary=kit.summary,
        conditions=("independent", "guided", *(("knowledge",) if kit.questions else ())),
        outputs=tuple(kit.outputs),
        default_preset=kit.default_preset,
        parameters={key: field.description or "" for key, field in fields.items()},
        # Field by field, because a variant may leave defaults out of what it stores.
        presets={key: to_jsonable_python(dict(preset)) for key, preset in kit.presets.items()},
        material=kit.material,
        starter=starter(name, kit),
    )


def doctor() -> Diagnosis:
    """Try the sandbox and each family's needs."""
    try:
        level, missing = best_level(), []
    except Unavailable as error:
        level, missing = None, [str(error)]
    sandbox = Readiness(name="sandbox", ready=not missing, missing=tuple(missing))
    return Diagnosis(
        version=__version__,
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        kernels=degenbench_native.kernels(),
        sandbox=level,
        parts=(sandbox, *map(_readiness, registered(KITS))),
    )


def _readiness(family: str) -> Readiness:
    missing = []
    for find in (kit_of, oracle_of):
        try:
            missing += [f"{n.name}: {n.cure}" for n in find(family).needs if not n.is_met()]
        except DegenbenchError as error:
            missing.append(str(error))
    return Readiness(name=family, ready=not missing, missing=tuple(dict.fromkeys(missing)))
