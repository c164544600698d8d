"""Control files and relations, with dpkg as the peer."""

import subprocess
from functools import cmp_to_key
from itertools import pairwise, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from degenbench.formats import DebianPackage, DebianRelation, FormatError, read_stanzas
from support.machine import require_program

SIGNS = ("<<", "=", ">>")


def package(name="a", version="1", **fields):
    return DebianPackage.from_stanza({"package": name, "version": version, **fields})


def test_stanzas_are_read_with_comments_folded_lines_and_any_line_end():
    text = b"\n# note\nPackage: a\r\nDEPENDS:b,\r\n# c,\r\n\td\r\n \r\n\nPackage: caf\xe9\nEmpty:"
    assert list(read_stanzas(text)) == [
        {"package": "a", "depends": "b,\nd"},
        {"package": "caf\ufffd", "empty": ""},
    ]


@pytest.mark.parametrize(
    ("text", "offset"), [(b"A: 1\nno colon\n", 5), (b" A: 1", 0), (b"A: 1\na: 2", 5), (b"\0", 0)]
)
def test_a_bad_line_is_refused_with_its_offset(text, offset):
    with pytest.raises(FormatError) as raised:
        list(read_stanzas(text))
    assert raised.value.offset == offset


def sign_between(a, b):
    (sign,) = (s for s in SIGNS if package("a", a).meets(DebianRelation("a", s, b)))
    return sign


def test_versions_are_ordered_as_dpkg_orders_them():
    """dpkg confirms each neighbour in a sorted list, which settles every other pair in it."""
    dpkg, signs = require_program("dpkg", "dpkg"), set()
    pieces = ["0", "00", "1", "01", "9", "10", "~", "~~", "+", ".", "a", "Z", "-1", "-0", "-1~"]
    two = [a + b for a in pieces for b in pieces]
    ends = st.sampled_from([""] * 100 + pieces * 15 + two)
    epochs = st.sampled_from(["", "", "", "0:", "1:"])

    @settings(max_examples=40)
    @given(st.sampled_from(two), st.lists(st.tuples(epochs, ends), min_size=5, max_size=5))
    def agree(stem, around):
        versions = [f"{epoch}1{stem}{end}" for epoch, end in around]
        versions.sort(key=cmp_to_key(lambda a, b: SIGNS.index(sign_between(a, b)) - 1))
        rank = {versions[0]: 0}
        for a, b in pairwise(versions):
            sign = sign_between(a, b)
            assert subprocess.run([dpkg, "--compare-versions", a, sign, b]).returncode == 0
            rank[b] = rank[a] + (sign != "=")
        for a, b in permutations(rank, 2):
            signs.add(sign := sign_between(a, b))
            assert sign == SIGNS[(rank[a] >= rank[b]) + (rank[a] > rank[b])], (a, b)

    agree()
    assert len(signs) == 3


@pytest.mark.parametrize(
    ("provides", "relation", "is_met"),
    [
        ("v", "v", True),
        ("v", "v (>= 0)", False),
        ("v (= 2)", "v(>=2)", True),
        ("v (= 2)", "v (<< 2)", False),
        ("", "a:any (<= 1)", True),
        ("", "a:arm64", True),
        ("", "a:i386", False),
        ("", "v", False),
    ],
)
def test_what_meets_a_relation(provides, relation, is_met):
    ((wanted,),) = package("b", depends=relation).depends
    assert package(provides=provides, architecture="arm64").meets(wanted) is is_met


@pytest.mark.parametrize(
    ("architecture", "multi_arch", "relation", "serves"),
    [
        ("i386", "same", "a", True),
        ("amd64", "same", "a", False),
        ("all", "no", "a", False),
        ("all", "foreign", "a", True),
        ("all", "no", "a:amd64", True),
        ("amd64", "allowed", "a", False),
        ("amd64", "allowed", "a:any", True),
        ("i386", "no", "a:any", False),
    ],
)
def test_what_serves_an_i386_package_on_amd64(architecture, multi_arch, relation, serves):
    user = package("b", depends=relation, architecture="i386")
    offer = package(architecture=architecture, **{"multi-arch": multi_arch})
    assert offer.serves(user, user.depends[0][0], "amd64") is serves


def test_providers_exclude_each_other_but_not_themselves():
    a, b = (package(name, provides="v", conflicts="v") for name in "ab")
    assert (a.excludes(b), a.excludes(a)) == (True, False)


@pytest.mark.parametrize("fields", [{"depends": "b (~ 1)"}, {"breaks": "b |"}, {"version": ""}])
def test_a_stanza_that_is_no_package_is_refused(fields):
    with pytest.raises(ValueError, match=r"^a "):
        package(**fields)
