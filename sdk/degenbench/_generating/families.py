"""The installed families, with their parameters and presets."""

from pydantic_core import to_jsonable_python

from degenbench._base.entry_points import KITS, registered
from degenbench._base.errors import Unavailable
from degenbench._base.stored import Value
from degenbench._generating.recipe import known_kit
from degenbench._generating.variant_file import starter
from degenbench._model.kit import Chain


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
    is_chain: bool
    """Whether its tasks have several steps."""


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
        is_chain=isinstance(kit, Chain),
    )
