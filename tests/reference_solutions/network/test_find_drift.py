"""What is running against what is saved, on a router that the generator did not make."""

import pytest

from degenbench import Sandbox
from degenbench_kits.network.world import lab
from degenbench_reference.network import Drift, LabError, find_drift

pytestmark = pytest.mark.usefixtures("lab_tools")

START = """
ip netns add edge
cat >rules <<END
table ip guard {
  set banned { type ipv4_addr; elements = { $(seq -s, -f 192.0.2.%g 9) }; }
  chain input { type filter hook input priority 0; ip saddr @banned counter drop; }
}
END
echo 'link add name vx7 type vxlan vni 7 remote 192.0.2.7' >links
cat >bird.conf <<END
router id 192.0.2.1;
protocol static {
  ipv6;
  route 2001:0DB8:1::/48 prohibit;
  route 2001:db8:2::/48 blackhole;
  # route 2001:db8:3::/48 blackhole;
}
END
ip netns exec edge sh -ec 'nft -f rules; ip -batch links; bird -c bird.conf -s bird.ctl'
until birdc -s bird.ctl show route | grep -q blackhole; do sleep 0.01; done
"""
CHANGES = """
ip netns exec edge nft add element ip guard banned '{ 192.0.2.77 }'
sed -i /db8:2::/d bird.conf
sed -i 's/$/ dstport 4789/' links
"""


def test_only_what_differs_is_reported(tmp_path):
    with lab.open_lab(tmp_path, Sandbox()) as sandbox:

        def run(argv):
            return sandbox.run(argv, seconds=60)

        files = {"nftables": "rules", "bird": ("bird.conf", "bird.ctl"), "links": "links"}
        assert run(["sh", "-ec", START]).returncode == 0
        assert find_drift(run, "edge", **files) == []
        assert run(["sh", "-ec", CHANGES]).returncode == 0
        assert find_drift(run, "edge", **files) == [
            Drift("firewall", "table ip guard set banned: 192.0.2.77", True),
            Drift("static_routes", "2001:db8:2::/48 blackhole", True),
            Drift("tunnels", "vx7 type vxlan id 7 remote 192.0.2.7 dstport 4789", False),
            Drift("tunnels", "vx7 type vxlan id 7 remote 192.0.2.7 dstport 8472", True),
        ]
        with pytest.raises(LabError, match="absent"):
            find_drift(run, "edge", nftables="absent")
