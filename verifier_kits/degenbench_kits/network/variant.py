"""The parameters of a `network` task, and its presets."""

from typing import get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.network.shared.files import LAYERS, FaultKind
from degenbench_kits.network.shared.mesh import MeshFault

_MOST_ROUTERS = 8
_MOST_DECOYS = 7


class NetworkVariant(Variant):
    """Each seed draws its own counts from these spans."""

    routers: Span = Field((2, 4), description="Routers between the client and the server.")
    branches: Span = Field((0, 1), description="Further routers, off that path.")
    faults: Span = Field((1, 1), description="Faults at once, each in a layer of its own.")
    kinds: Choices[FaultKind] = Field(
        tuple(LAYERS), description="The kinds from which the faults are drawn."
    )
    decoys: Span = Field((2, 4), description="Settings that look like faults and do no harm.")
    worked_questions: WorkedQuestions = False
    mesh: Span = Field((0, 0), description="Routers of a mesh, in place of the tree; 0 for none.")
    mesh_faults: Span = Field((11, 14), description="Faults of a mesh, each of another kind.")
    mesh_kinds: Choices[MeshFault] = Field(
        get_args(MeshFault), description="The kinds from which a mesh's faults are drawn."
    )

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        layers = len({LAYERS[kind] for kind in self.kinds})
        return {
            f"routers must be from 2 to {_MOST_ROUTERS}": (
                self.routers[0] >= 2 and self.routers[1] <= _MOST_ROUTERS
            ),
            f"branches are limited to {_MOST_ROUTERS}": self.branches[1] <= _MOST_ROUTERS,
            f"faults must be from 1 to {layers}, the layers (name, path, size) of these kinds": (
                self.faults[0] >= 1 and self.faults[1] <= layers
            ),
            f"decoys are limited to {_MOST_DECOYS}": self.decoys[1] <= _MOST_DECOYS,
            f"mesh must be 0, or from 5 to {_MOST_ROUTERS}": (
                not self.mesh[1] or (self.mesh[0] >= 5 and self.mesh[1] <= _MOST_ROUTERS)
            ),
            "mesh_faults must be from 1 to the number of mesh_kinds": (
                self.mesh_faults[0] >= 1 and self.mesh_faults[1] <= len(set(self.mesh_kinds))
            ),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        "routers": 2,
        "branches": 0,
        "kinds": ("stale_record", "wrong_resolver", "missing_route", "forwarding_off"),
        "decoys": 1,
    },
    "medium": {},
    "hard": {"routers": (4, 5), "branches": (1, 2), "faults": 2, "decoys": (5, 7)},
    "expert": {"mesh": (5, 6), "worked_questions": True},
}
PRESETS = {name: NetworkVariant.model_validate(changes) for name, changes in _CHANGES.items()}
