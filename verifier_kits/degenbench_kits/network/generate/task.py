"""Making a task: a healthy network is drawn first, and the faults are put into it."""

from degenbench import Task
from degenbench.kit import Draft, Generated, write_json
from degenbench_kits.network.generate.faults import FAULTS
from degenbench_kits.network.generate.mesh.task import generate_mesh
from degenbench_kits.network.generate.obstacles import decoys
from degenbench_kits.network.generate.topology import draw_design
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.files import LAYERS, FaultKind, Truth
from degenbench_kits.network.shared.mesh import ACCEPTANCE, Acceptance, is_mesh
from degenbench_kits.network.shared.settings import edited
from degenbench_kits.network.variant import NetworkVariant


def generate(draft: Draft[NetworkVariant]) -> Generated:
    """Write the network's documentation, the broken network and the truth. Nothing is built yet."""
    variant, root = draft.variant, draft.root
    if variant.mesh[1]:
        return generate_mesh(draft)
    design = draw_design(variant, draft.stream.fork("design"))
    stream = draft.stream.fork("faults")
    by_layer: dict[str, FaultKind] = {}
    for kind in stream.shuffled(dict.fromkeys(variant.kinds)):
        by_layer.setdefault(LAYERS[kind], kind)
    kinds = list(by_layer.values())[: stream.between(*variant.faults)]
    faults = [FAULTS[kind](design, stream) for kind in LAYERS if kind in kinds]
    stream = draft.stream.fork("decoys")
    harmless = decoys(design, stream, stream.between(*variant.decoys), faults)
    broken = edited(
        design.network,
        remove=[setting for fault in faults for setting in fault.right],
        add=stream.shuffled([*harmless, *(setting for fault in faults for setting in fault.wrong)]),
    )
    write_json(root / files.LAYOUT, design.layout)
    write_json(root / files.START, broken)
    truth = Truth(faults=tuple(faults), decoys=tuple(harmless), is_watched=True)
    write_json(root / files.TRUTH, truth)
    service, (fewest, most) = design.layout.service, variant.faults
    count = f"from {fewest} to {most} faults" if fewest < most else f"exactly {most} faults"
    return Generated(
        blanks={
            "mesh": False,
            "client": service.client,
            "server": service.server,
            "name": str(service.host),
            "port": str(service.port),
            "resolver": design.layout.resolver,
            "faults": "exactly one fault" if most == 1 else count,
        }
    )


def mechanisms(task: Task) -> list[str]:
    """The kind of each fault."""
    if is_mesh(task):
        return [flaw.kind for flaw in task.read_model(ACCEPTANCE, Acceptance).flaws]
    return [fault.kind for fault in task.read_model(files.TRUTH, Truth).faults]


def secrets(task: Task) -> dict[str, bytes]:
    """Each setting that a fault put in or took out; for a mesh, the kind of each fault."""
    if is_mesh(task):
        flaws = task.read_model(ACCEPTANCE, Acceptance).flaws
        return {f"fault {n}": flaw.kind.encode() for n, flaw in enumerate(flaws, start=1)}
    faults = task.read_model(files.TRUTH, Truth).faults
    settings = [setting for fault in faults for setting in (*fault.wrong, *fault.right)]
    return {f"faulty setting {n}": str(each).encode() for n, each in enumerate(settings, start=1)}
