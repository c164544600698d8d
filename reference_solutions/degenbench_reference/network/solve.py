"""The task adapter: try the service under a capture, find the cause, correct it, and try again."""

import json
from importlib import resources
from itertools import count

from degenbench.kit import Job, write_json
from degenbench_reference.network.lab import Fault, Lab, LabError
from degenbench_reference.network.mesh import solve_mesh
from degenbench_reference.network.paths import find_fault

_MOST_ROUNDS = 8


class _Service:
    def __init__(self, job: Job) -> None:
        self.job = job
        layout = json.loads((job.input / "site.json").read_bytes())
        self.client, self.server, self.name, self.port = (
            layout["service"][key] for key in ("client", "server", "host", "port")
        )
        self.resolver = layout["resolver"]
        self.mtus = {end: link["mtu"] for link in layout["links"] for end in link["ends"]}
        self._addresses = layout["addresses"]
        self._ports = count(20_000)

    def works(self) -> bool:
        """Try large transfers both ways. A loss shows at the sender, so that is where we watch."""
        url = f"http://{self.name}:{self.port}"
        upload = (f"{url}/upload", "--data", "x" * 20_000)
        return self._record(self.client, *upload) and self._record(self.server, f"{url}/download")

    def cause(self) -> Fault | None:
        """Names first, then the path."""
        lab = Lab(self.job.exec)
        address, resolver = self._address(self.server), self._address(self.resolver)
        if self._looked_up() == {address}:
            return find_fault(self.job.exec, self.client, self.server, self.port, mtus=self.mtus)
        settings = f"/etc/netns/{self.client}/resolv.conf"
        if resolver not in lab.output("cat", settings).split():
            edit = f"s/^nameserver.*/nameserver {resolver}/"
            return Fault("wrong_resolver", self.client, ("sed", "-i", edit, settings))
        zone = f"/etc/dnsmasq/{self.resolver}.hosts"
        if f"{address} {self.name}" in lab.output("cat", zone).splitlines():
            return None
        edit = f"sed -i 's/^[0-9.]* {self.name}$/{address} {self.name}/' {zone}"
        reload = f"kill -HUP $(cat /run/dnsmasq/{self.resolver}.pid)"
        return Fault("stale_record", self.resolver, ("sh", "-c", f"{edit} && {reload}"))

    def _address(self, host: str) -> str:
        return str(self._addresses[host]["eth0"]).partition("/")[0]

    def _looked_up(self) -> set[str]:
        lookup = ("ip", "netns", "exec", self.client, "getent", "ahostsv4", self.name)
        return {
            line.split()[0] for line in (Lab(self.job.exec).attempt(*lookup) or "").splitlines()
        }

    def _record(self, watched: str, *request: str) -> bool:
        """Whether a request succeeds. If not, its capture is kept."""
        script = resources.files(__package__).joinpath("record.sh").read_text(encoding="utf-8")
        port = str(next(self._ports))
        file = f"captures/{watched}-{port}.pcap"
        arguments = (self.client, watched, file, port, *request)
        outcome = Lab(self.job.exec).output("bash", "-c", script, "record.sh", *arguments)
        return outcome.strip() == "ok"


def solve(job: Job) -> None:
    """Deliver one capture for each fault, made before its correction. A mesh needs none."""
    if "policy" in json.loads((job.input / "site.json").read_bytes()):
        solve_mesh(job)
        return
    service = _Service(job)
    found: list[dict[str, str]] = []
    job.shell('mkdir "$DEGENBENCH_OUTPUT/captures"')
    for _ in range(_MOST_ROUNDS):
        job.tell("Try the service, and capture what it sends")
        if service.works():
            write_json(job.output / "diagnosis.json", {"format": 1, "faults": found})
            return
        # Without a cause, the request may only have come too soon after a correction.
        if (fault := service.cause()) and fault.cure:
            job.tell(f"Correct the fault {fault.kind} on {fault.node}")
            Lab(job.exec).output(*fault.cure)
            found.append({"kind": fault.kind, "node": fault.node})
    raise LabError(f"the service still fails after these corrections: {found}")
