"""The search for graphs, on small cases and on this machine's own packages."""

from pathlib import Path

from degenbench.formats import DebianPackage, read_stanzas
from degenbench_reference.packages import resolve
from support.machine import require
from support.manual import run_python


def package(name, version="1", **fields):
    return DebianPackage.from_stanza({"package": name, "version": version, **fields})


def test_every_graph_is_found_once_and_in_order_of_preference():
    available = [
        package("app", depends="b | virtual, lib"),
        package("b", provides="virtual"),
        package("c", provides="virtual", breaks="lib (>= 2)"),
        package("lib", "2"),
        package("lib", "1"),
    ]
    assert list(resolve(available * 2, {"app": None})) == [
        {"app": "1", "b": "1", "lib": "2"},
        {"app": "1", "b": "1", "lib": "1"},
        {"app": "1", "c": "1", "lib": "1"},
    ]


def test_a_cycle_is_no_obstacle_but_a_clash_or_an_unknown_name_is():
    available = [package("a", depends="b (>= 2)"), package("b", "2", depends="a"), package("b")]
    assert list(resolve(available, {"a": "1"})) == [{"a": "1", "b": "2"}]
    assert list(resolve(available, {"a": "1", "b": "1"})) == []
    assert list(resolve(available, {"c": None})) == []


def test_apt_itself_is_resolved_among_the_installed_packages():
    status = Path("/var/lib/dpkg/status")
    require(status.exists(), "a machine with dpkg")
    stanzas = (s for s in read_stanzas(status.read_bytes()) if s["status"].endswith(" installed"))
    installed = [DebianPackage.from_stanza(stanza) for stanza in stanzas]
    graph = next(resolve(installed, {"apt": None}))
    assert {"apt", "libc6"} <= graph.keys()
    chosen = [each for each in installed if each.name in graph]
    assert len(chosen) < len(installed)
    for group in (group for each in chosen for group in each.depends):
        assert any(other.meets(relation) for relation in group for other in chosen), group


def test_the_example_of_the_manual():
    assert [each.name for each in run_python("families/packages.md")["available"]] == ["a", "b"]
