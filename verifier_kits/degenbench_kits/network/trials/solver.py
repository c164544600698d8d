"""A second solver for the trials. It is told the faults, and corrects them as a person might."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from degenbench import FormatError
from degenbench.kit import Job, write_json
from degenbench_kits.network.shared.evidence import is_shown
from degenbench_kits.network.shared.files import CAPTURES, DIAGNOSIS, LAYERS, Fault, Layout
from degenbench_kits.network.shared.symptoms import Symptom
from degenbench_kits.network.tools.own_files import read_capture

# Counted, not timed, so that a pause of the machine uses none up.
_MOST_LOOKS = 600


@dataclass(frozen=True)
class Solver:
    """Leaves tcpdump running on the client's and the server's Ethernet, and narrows or replaces."""

    layout: Layout
    faults: tuple[Fault, ...]
    records_in_time: bool = True

    def __call__(self, job: Job) -> None:
        """Solve the task, or with `records_in_time` off, record only the repaired service."""
        (job.output / CAPTURES).mkdir()
        if self.records_in_time:
            self._start_recording(job)
        for fault in self.faults:
            if self.records_in_time:
                self._provoke(job, fault)
            job.shell(self._correction(fault))
        if not self.records_in_time:
            self._start_recording(job)
            job.shell(self._requests(" && "))
            _until(lambda: any(seen.kind == "too_big" for seen in self._symptoms(job)))
        named = [{"kind": each.kind, "node": each.node, "why": "seen"} for each in self.faults]
        write_json(job.output / DIAGNOSIS, {"faults": named[::-1]})

    def _start_recording(self, job: Job) -> None:
        for node in (self.layout.service.client, self.layout.service.server):
            log = f"/tmp/{node}.log"
            job.shell(
                f"ip netns exec {node} tcpdump --immediate-mode -s 200 "
                f'-Uw "$DEGENBENCH_OUTPUT"/{CAPTURES}/{node}.pcap >{log} 2>&1 & '
                f"for look in $(seq {_MOST_LOOKS}); do grep -qs listening {log} && break; "
                f'kill -0 $!; sleep 0.05; done; cp {log} "$DEGENBENCH_OUTPUT"/{CAPTURES}'
            )

    def _requests(self, joint: str) -> str:
        service = self.layout.service
        curl = f"ip netns exec {service.client} curl -so /dev/null {service.host}:{service.port}"
        return f"{curl}/download{joint}head -c 50000 /dev/zero | {curl}/upload --data-binary @-"

    def _provoke(self, job: Job, fault: Fault) -> None:
        job.shell(f"({self._requests(' & ')}) >/dev/null 2>&1 &")
        _until(lambda: is_shown(fault, self.layout, self._symptoms(job)))

    def _symptoms(self, job: Job) -> list[Symptom]:
        found: list[Symptom] = []
        for path in (job.output / CAPTURES).glob("*.pcap"):
            with suppress(FormatError):
                found += read_capture(path).symptoms
        return found

    def _correction(self, fault: Fault) -> str:
        node, port = fault.node, self.layout.service.port
        client = self.layout.address(self.layout.service.client)
        wrong, right = (each[-1].text if each else "" for each in (fault.wrong, fault.right))
        if LAYERS[fault.kind] == "name":
            zone, pid = f"/etc/dnsmasq/{node}.hosts", f"/run/dnsmasq/{node}.pid"
            if fault.kind == "wrong_resolver":
                return (
                    f"printf '# Moved\\n{right}\\noptions edns0\\n' >/etc/netns/{node}/resolv.conf"
                )
            return f"sed -i 's/^{wrong}$/#&/' {zone}; echo {right} >>{zone}; kill -HUP $(cat {pid})"
        if fault.kind in ("filter_rule", "icmp_dropped"):
            nft = f"ip netns exec {node} nft"
            chain = "forward" if node in self.layout.routers else "input"
            handle = f"$({nft} -a list ruleset | sed -n 's|^\\s*{wrong} # ||p')"
            rule = "ip protocol icmp" if fault.limit else f"ip saddr {client} tcp dport {port}"
            return f"{nft} replace rule inet filter {chain} {handle} {rule} counter accept"
        return {
            "missing_route": f"ip -n {node} route add {client} {right.partition(' ')[2]} metric 5",
            "blackhole_route": f"ip -n {node} route del {wrong}",
            # The route in the rule's table if it has one, and otherwise the rule.
            "policy_rule": f"ip -n {node} {'route' if 'table' in wrong else 'rule'} del {wrong}",
            "forwarding_off": f"ip netns exec {node} sysctl net.ipv4.conf.all.forwarding=1",
            "mtu_mismatch": f"ip -n {node} link set {right.replace(' ', ' mtu ')}",
        }[fault.kind]


def _until(condition: Callable[[], bool]) -> None:
    for _ in range(_MOST_LOOKS):
        if condition():
            return
        time.sleep(0.1)
