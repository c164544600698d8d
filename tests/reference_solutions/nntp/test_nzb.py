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


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no element found"),
        (b"<html><body>Log in</body></html>", "lists no segments"),
        (NZB.encode()[:-20], r"\(line 1[23]\)"),
        (NZB.replace("b&amp;", "b&#13;&#10;POST ").encode(), "is not a Message-ID .line 8"),
        (NZB.replace('number="2"', "").encode(), "needs a number"),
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
        ("notes (Part 1 of 2)", (None, 1, 2)),
    ],
)
def test_subjects(subject, expected):
    assert read_subject(subject)[1:] == expected
