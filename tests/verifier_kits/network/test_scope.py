"""The generator, and the rules on changes. Nothing here builds a network."""

import pytest

import degenbench
from degenbench.kit import Stream, write_json
from degenbench_kits.network.check.scope import review
from degenbench_kits.network.generate.faults import FAULTS
from degenbench_kits.network.generate.obstacles import decoys
from degenbench_kits.network.generate.topology import draw_design
from degenbench_kits.network.questions import questions
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.settings import Setting, edited
from degenbench_kits.network.shared.state import Network
from degenbench_kits.network.variant import PRESETS


def broken(kind, label="a"):
    stream = Stream(label.encode())
    design = draw_design(PRESETS["hard"], stream)
    fault = FAULTS[kind](design, stream)
    start = edited(design.network, fault.right, [*decoys(design, stream, 7, [fault]), *fault.wrong])
    return design, fault, start


def judged(start, fault, remove=(), add=()):
    found = review(start, edited(start, remove, add), [fault])
    return not found.remaining, not found.unrelated


@pytest.mark.parametrize("kind", files.LAYERS)
def test_undoing_a_fault_is_its_repair_and_doing_nothing_is_not(kind):
    for label in "abcd":
        _, fault, start = broken(kind, label)
        assert judged(start, fault, fault.wrong, fault.right) == (True, True)
        assert judged(start, fault) == (False, True)


def test_a_new_route_may_cover_the_subnet_and_no_more():
    design, fault, start = broken("missing_route")
    onward = fault.right[0].text.partition(" ")[2]
    client, block = design.address(design.path[0]), fault.subnet.rsplit(".", 2)[0]

    def route(destination, node=fault.node):
        return Setting(node, "routes", f"{destination} {onward}")

    assert judged(start, fault, add=[route(client)]) == (True, True)
    assert judged(start, fault, add=[route(client), route(fault.subnet)]) == (True, False)
    for stray in (route(f"{block}.0.0/16"), route("default"), route(client, design.path[1])):
        assert judged(start, fault, add=[stray]) == (False, False)


def test_a_rule_may_be_replaced_by_one_but_not_overruled():
    _, fault, start = broken("filter_rule")
    one, two = (Setting(fault.node, "firewall", f"tcp dport {n} accept") for n in (1, 2))
    assert judged(start, fault, fault.wrong, [one]) == (True, True)
    assert judged(start, fault, fault.wrong, [one, two]) == (True, False)
    assert judged(start, fault, add=[one]) == (False, False)


def test_an_mtu_must_become_the_documented_one():
    _, fault, start = broken("mtu_mismatch")
    jumbo = Setting(fault.node, "mtu", f"{fault.right[0].text.split()[0]} 9000")
    assert judged(start, fault, add=[jumbo]) == (False, False)


def test_a_record_or_a_route_that_leads_nowhere_is_no_repair():
    _, fault, start = broken("stale_record")
    assert judged(start, fault, fault.wrong) == (False, True)
    assert judged(start, fault, add=fault.right) == (False, True)
    _, fault, start = broken("missing_route")
    sink = Setting(fault.node, "routes", f"blackhole {fault.subnet}")
    assert judged(start, fault, add=[sink]) == (False, False)


def test_either_half_of_a_misdirecting_rule_may_go():
    cases = (broken("policy_rule", label) for label in "abcdefgh")
    _, fault, start = next(case for case in cases if len(case[1].wrong) == 2)
    for half in fault.wrong:
        assert judged(start, fault, [half]) == (True, True)


def test_the_order_of_firewall_rules_counts_and_that_of_routes_does_not():
    *_, start = broken("filter_rule")
    for area, is_free in (("routes", True), ("firewall", False)):
        nodes = start.model_dump()["nodes"]
        for node in nodes.values():
            node[area] = node[area][::-1]
        assert (not review(start, Network(nodes=nodes), []).unrelated) == is_free


def test_seeds_draw_every_fault_and_hard_ones_two_layers():
    kinds, sizes = set(), set()
    for seed in range(25):
        with degenbench.kit.scratch_folder() as folder:
            task = degenbench.generate("network", seed=seed, preset="hard", out=folder / "task")
            faults = task.read_model(files.TRUTH, files.Truth).faults
            sizes.add(len(task.read_model(files.START, Network).nodes))
        assert len({files.LAYERS[fault.kind] for fault in faults}) == 2
        kinds.update(fault.kind for fault in faults)
    assert kinds == set(files.LAYERS)
    assert len(sizes) > 1


def test_a_repair_alone_earns_a_part_and_the_untouched_state_nothing(tmp_path):
    task = degenbench.generate("network", seed=1, out=tmp_path / "task")
    start = task.read_model(files.START, Network)
    (fault,) = task.read_model(files.TRUTH, files.Truth).faults
    (answer := tmp_path / "answer").mkdir()
    results = []
    for state in (start, edited(start, fault.wrong, fault.right)):
        write_json(answer / files.NETWORK, state)
        verdict = degenbench.verify(task, answer)
        results.append((verdict.outcome, verdict.progress))
    assert results == [("not_attempted", 0), ("failed", 0.25)]


def test_a_question_has_four_options_of_like_length():
    for label in range(30):
        for question in questions(PRESETS["hard"], Stream(bytes([label]))):
            lengths = [len(option) for option in {question.right, *question.wrong}]
            assert len(lengths) == 4
            assert max(lengths) - min(lengths) <= 1


@pytest.mark.parametrize(
    ("rule", "is_plain"),
    [
        ('iifname "eth0" ip saddr 10.1.0.0/16 tcp dport { 80, 8100-8199 } accept', True),
        ('ct state established,related counter accept comment "no limit"', True),
        ("icmp type != { echo-request, destination-unreachable } drop", True),
        ("tcp dport 2222 limit rate over 1/hour burst 1 packets accept", False),
        ("tcp dport 2222 tcp sport 1-32767 accept", False),
        ("ip protocol tcp tcp option maxseg size set 1000", False),
    ],
)
def test_a_new_rule_cannot_tell_the_checkers_flows_from_a_users(rule, is_plain):
    _, fault, start = broken("icmp_dropped")
    final = edited(start, fault.wrong, [Setting(fault.node, "firewall", rule)])
    assert (not review(start, final, [fault]).unrelated) == is_plain
    assert not review(start, final, [fault], any_rule=True).unrelated
