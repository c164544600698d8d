"""Over many seeds, nothing but what a line matches tells a fault from a decoy."""

import math
import re
from collections import Counter, defaultdict

import pytest

import degenbench
from degenbench.kit import write_json
from degenbench_kits.network import check_network
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.settings import edited
from degenbench_kits.network.shared.state import Network

SEEDS = 600


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    tasks = (
        degenbench.generate("network", seed=seed, preset="hard", out=folder / str(seed))
        for seed in range(SEEDS)
    )
    models = {files.START: Network, files.LAYOUT: files.Layout, files.TRUTH: files.Truth}
    return [[task.read_model(*each) for each in models.items()] for task in tasks]


def features(setting, start, layout, others):
    """All that shows without following the service's packets."""
    node, area, text = setting
    text = re.sub(r"[a-z]+\.[a-z]+\.test$", "NAME", text)
    yield "shape", re.sub(r"\d+(\.\d+)*", "N", text)
    yield from (("word", word) for word in re.findall(r"[A-Za-z!=-]{2,}|/\d+", text))
    for field, number in re.findall(r"(priority|lookup|table|port) (\d+)", text):
        yield from ((field, "begins", number[:2]), (field, "ends", number[-2:]))
        yield field, "is round", number.endswith("00")
    for place, address in enumerate(re.findall(r"\d+\.\d+\.\d+\.\d+", text)):
        _, _, third, last = map(int, address.split("."))
        yield from ((place, "subnet", third // 64), (place, "host", last // 64))
    yield "node", node in layout.routers
    lines = getattr(start.nodes[node], area)
    rivals = [line for line in lines if (node, area, line) in others]
    if len(rivals) > 1:
        yield from (("first", rivals[0] == setting.text), ("last", rivals[-1] == setting.text))
    yield "end of the list", lines[-1] == setting.text


def deviation(hits, total, other_hits, other_total):
    """Of two shares from each other, in standard errors."""
    share = (hits + other_hits) / (total + other_total)
    error = math.sqrt(share * (1 - share) * (1 / total + 1 / other_total))
    return abs(hits / total - other_hits / other_total) / error if error else 0


@pytest.mark.parametrize("area", ["rules", "routes", "firewall", "zone"])
def test_faults_and_decoys_are_spelt_and_placed_alike(networks, area):
    counts, totals = defaultdict(Counter), defaultdict(Counter)
    for start, layout, truth in networks:
        faulty = {setting for fault in truth.faults for setting in fault.wrong}
        for setting in (added := {*faulty, *truth.decoys}):
            if setting.area == area:
                # The layers are not equally likely to have a fault, so each is compared apart.
                group = "icmp" in setting.text
                totals[group][setting in faulty] += 1
                for feature in set(features(setting, start, layout, added)):
                    counts[group, feature][setting in faulty] += 1
    assert min(total[side] for total in totals.values() for side in (True, False)) > 50
    tells = {
        (feature, found[True], found[False])
        for (group, feature), found in counts.items()
        if deviation(found[True], totals[group][True], found[False], totals[group][False]) > 4.5
    }
    assert not tells


def test_a_faulty_mtu_is_a_number_that_healthy_links_have(networks):
    wrong, documented, is_lowest = set(), set(), []
    for _, layout, truth in networks:
        documented |= (mtus := {link.mtu for link in layout.links})
        for fault in truth.faults:
            if fault.kind == "mtu_mismatch" and (mtu := int(fault.wrong[0].text.split()[1])) < 1500:
                wrong.add(mtu)
                is_lowest.append(mtu < min(mtus))
    assert wrong <= documented
    assert sum(is_lowest) < 0.6 * len(is_lowest)


def test_decoys_do_no_harm(networks, tmp_path, lab_tools):
    for start, layout, truth in networks[:8]:
        for fault in truth.faults:
            start = edited(start, fault.wrong, fault.right)
        write_json(tmp_path / "network.json", start)
        write_json(tmp_path / "site.json", layout)
        check_network(tmp_path / "network.json", tmp_path / "site.json").require()
