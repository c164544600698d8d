import gzip

import pytest

from degenbench import UsageError
from degenbench_reference.nntp.names import read_subject
from degenbench_reference.nntp.nzb import read_nzb

NZB = """<?xml version="1.0" encoding="iso-8859-1" ?>
<!DOCTYPE nzb PUBLIC "-//newzBin//DTD NZB 1.1//EN" "nzb-1.1.dtd">
<nzb xmlns="http://www.newzbin.com/DTD/2003/nzb">
 <head><meta type="title">A title</meta></head>
 <file poster="a" date="1" subject="&quot;café.bin&quot; yEnc (1/2)">
  <groups><group>alt.test</group></groups>
  <segments>
   <segment bytes="9" number="2">b&amp;$1@x</segment>
   <segment bytes="9" number="1">
     &lt;a@x&gt;
   </segment>
  </segments>
 </file>
</nzb>
"""


@pytest.mark.parametrize(
    "data",
    [
        NZB.encode("latin-1"),
        NZB.encode("utf-8-sig"),
        NZB.replace("\n", "\r\n").encode("utf-16"),
        b"\n\n" + NZB.replace(" xmlns=", " other=").encode(),
        gzip.compress(NZB.encode()),
    ],
    ids=["latin-1", "bom", "utf-16", "no namespace", "gzip"],
)
def test_an_nzb_as_indexers_and_editors_save_it(tmp_path, data):
    (tmp_path / "a.nzb").write_bytes(data)
    (file,) = read_nzb(tmp_path / "a.nzb")
    assert file.subject == '"café.bin" yEnc (1/2)'
    assert list(file.parts().items()) == [(1, ["<a@x>"]), (2, ["<b&$1@x>"])]


@pytest.mark.parametrize("declared", ["iso-8859-1", "utf-8", "utf-16", "windows-1252"])
def test_an_nzb_that_notepad_saved_as_ansi(tmp_path, declared):
    text = NZB.replace("iso-8859-1", declared).replace("café", "€5")
    (tmp_path / "a.nzb").write_bytes(text.encode("cp1252"))
    assert read_nzb(tmp_path / "a.nzb")[0].subject == '"€5.bin" yEnc (1/2)'


def test_a_faulty_segment_costs_only_itself(tmp_path):
    text = NZB.replace("b&amp;", "b&#13;&#10;POST ").replace(' number="1"', ' number="x"')
    (tmp_path / "a.nzb").write_text(text.replace('number="2"', 'number="7"'))
    (file,) = read_nzb(tmp_path / "a.nzb")
    assert (file.parts(), file.unusable) == ({2: ["<a@x>"]}, {7})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no element found"),
        (b"<html><body>Log in</body></html>", "lists no segments"),
        (NZB.encode()[:-20], r"\(line 1[23]\)"),
        (b'<nzb><segment number="1">a@x</segment></nzb>', "needs a file"),
        (b'<!DOCTYPE nzb [<!ENTITY a "b">]><nzb/>', "declares the entity"),
        (gzip.compress(NZB.encode())[:-30], "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_nzb_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "a.nzb").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        read_nzb(tmp_path / "a.nzb")


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ('Trip (2/9) [03/12] - "a b.rar" yEnc (04/50) 123', ("a b.rar", 4, 50)),
        ('[3/12] - "a.rar" yEnc', ("a.rar", None, None)),
        ("v1.2 of photo.jpg [2/3]", ("photo.jpg", 2, 3)),
        ("www.example.org presents - gauge.bin - yEnc (1/2)", ("gauge.bin", 1, 2)),
        ("<www.example.de> by ana@example.de gauge.bin yEnc (1/2) see a.txt", ("gauge.bin", 1, 2)),
        (
            "Trip.2020.HD [01/12] - day one (raw).part1.rar yEnc (1/9)",
            ("day one (raw).part1.rar", 1, 9),
        ),
        ('[group]-[a_[b].mkv]-[4/12] - "" yEnc 9786 (1/13)', ("a_[b].mkv", 1, 13)),
        ('"A title" - "a.rar" yEnc (1/2)', ("a.rar", 1, 2)),
        ("film.001 (1/2) - example.net", ("film.001", 1, 2)),
        ("yEnc: =?utf-8?q?caf=C3=A9.bin?= (1/2)", ("café.bin", 1, 2)),
        ("notes (Part 1 of 2)", (None, 1, 2)),
    ],
)
def test_subjects(subject, expected):
    assert read_subject(subject)[1:] == expected
