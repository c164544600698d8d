"""The `network` family: find the fault between a name and its service."""

from degenbench.kit import Kit
from degenbench_kits.network.check.checker import check
from degenbench_kits.network.generate.task import generate, mechanisms, secrets
from degenbench_kits.network.questions import questions
from degenbench_kits.network.shared.files import CAPTURES, DIAGNOSIS, NETWORK
from degenbench_kits.network.shared.symptoms import Capture, Symptom
from degenbench_kits.network.tools.own_files import check_network, read_capture
from degenbench_kits.network.trials.answers import trials
from degenbench_kits.network.variant import PRESETS
from degenbench_kits.network.world.lab import NEEDS
from degenbench_kits.network.world.live import broken_network
from degenbench_kits.network.world.mesh import MESH_NEEDS

__all__ = ["KIT", "Capture", "Symptom", "check_network", "read_capture"]

KIT = Kit(
    summary="Find and correct the fault between a name and its service, in a live network.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(NETWORK,),
    optional_outputs=(DIAGNOSIS, CAPTURES),
    trials=trials,
    secrets=secrets,
    world=broken_network,
    questions=questions,
    mechanisms=mechanisms,
    needs=(*NEEDS, *MESH_NEEDS),
    solver_packages=(
        *("iproute2", "nftables", "tcpdump", "curl"),
        *("bind9-dnsutils", "iputils-ping", "iputils-tracepath", "procps"),
        *("bird2", "socat", "python3"),
    ),
    solver_inside=True,
    needs_namespaces=True,
)
