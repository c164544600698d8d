import base64
from email.message import EmailMessage
from email.policy import SMTP, default

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from degenbench.formats import FormatError, mail_attachments, mail_headers, mail_key
from support.strategies import changed, changes


def multipart(*parts, boundary=b"b"):
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return b"Content-Type: multipart/mixed; boundary=%s\n\n%s--%s--\n" % (boundary, body, boundary)


def part(encoding, body):
    return b"Content-Type: image/png\nContent-Transfer-Encoding: %s\n\n%s" % (encoding, body)


def data_of(message):
    return [attachment.data for attachment in mail_attachments(message)]


@pytest.mark.parametrize(
    ("encoding", "body", "data"),
    [
        (b"base64 ", b"YWJj\n", b"abc"),
        (b"BASE64 (as sent)", b"YW\r\nJj", b"abc"),
        (b"base64", b"YQ==\nYg==\nYw==\n", b"abc"),
        (b"base64", b"YWJjZA", b"abcd"),
        (b"base64", b"YWJjZ", b"abc"),
        (b"quoted-printable", b"a=3D= \r\nb=0D=0A  \r\nc", b"a=b\r\n\nc"),
        (b"binary", b"\r\n\r\0\n\xff\r", b"\r\n\r\0\n\xff\r"),
        (b"binary", b"", b""),
        (b"8bit", b"caf\xe9\r\n--bb\n--b x\n", b"caf\xe9\n--bb\n--b x\n"),
    ],
)
def test_a_part_decodes_whole(encoding, body, data):
    assert data_of(multipart(part(encoding, body))) == [data]


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ("filename=my file.bin", "my file.bin"),
        ('filename="a;b \\"c\\".bin"; size=3', 'a;b "c".bin'),
        ('filename="=?utf-8?B?w6kuYmlu?="', "é.bin"),
        ("filename==?iso-8859-1?q?=E9_a.bin?=", "é a.bin"),
        ('filename="=?utf-8?Q?=C3?=\n =?UTF-8?Q?=A9?=.bin"', "é.bin"),
        ('filename="=?no-such?Q?=E9?="', "é"),
        ("filename=\"e.bin\"; filename*=utf-8''%C3%A9.bin", "é.bin"),
        ("filename*1*=%A9;\n FILENAME*0*=utf-8'fr'%C3; filename*2=\"%41\"", "é%41"),
        ('filename="é.bin"', "é.bin"),
        ("size=3", None),
    ],
)
def test_file_names(parameters, name):
    message = f"Content-Disposition: attachment; {parameters}\n\ntext".encode()
    assert [each.filename for each in mail_attachments(message)] == [name]


def test_an_attached_message_keeps_its_bytes_and_shows_its_own_parts():
    inner = b"Subject:   wide\n\t gaps\n" + multipart(part(b"base64", b"YWJj"), boundary=b"in")
    message = multipart(b"\nplain text", b"Content-Type: message/rfc822\n\n" + inner)
    assert data_of(message) == data_of(message.replace(b"\n", b"\r\n")) == [inner, b"abc"]


def test_a_missing_closing_boundary_loses_nothing():
    assert data_of(multipart(part(b"8bit", b"abc")).removesuffix(b"--b--\n")) == [b"abc\n"]


def test_nesting_has_a_limit():
    with pytest.raises(FormatError, match="more than 100 deep"):
        data_of(b"Content-Type: message/rfc822\n\n" * 200)


# Left to itself, Hypothesis seldom draws a name that must be folded.
NAMES = st.one_of(st.text("aé水;'%=", min_size=least, max_size=90) for least in (1, 45))


@pytest.mark.parametrize("policy", [default, SMTP])
@settings(max_examples=14)
@given(st.lists(st.tuples(NAMES, st.binary(max_size=300)), min_size=3, max_size=3))
@example([("a", b""), ("é水;'%=" * 15, bytes(range(256))), ("a" * 90, b"\r\n" * 150)])
def test_what_the_standard_library_writes_is_read_back(policy, files):
    message = EmailMessage(policy)
    message.set_content("text")
    for name, data in files:
        message.add_attachment(data, "application", "octet-stream", filename=name)
    assert [(a.filename, a.data) for a in mail_attachments(message.as_bytes())] == files


ODD_HEAD = b"Content-Type: a/b; name*0*=utf-16''%41; name*1=\"=?x?B?a?=\"\n"
WHOLE = multipart(ODD_HEAD + part(b"base64", base64.b64encode(bytes(30))), part(b"binary", b"\r"))


@settings(max_examples=100)
@given(changes(range(len(WHOLE)), b"\n\r\0\xff-=;\"'*% ", 5), st.integers(0, 18))
def test_damaged_messages_never_crash_the_reader(damage, shortest):
    damaged = changed(WHOLE, damage)
    for size in (*range(shortest, len(WHOLE), 19), len(WHOLE)):
        assert sum(map(len, data_of(damaged[:size]))) <= size


def test_headers_are_unfolded_and_end_at_the_empty_line():
    message = b"To: a,\r\n b\r\nto: second\r\nSubject: caf\xe9\r\n\r\nStatus: RO\r\n"
    assert mail_headers(message) == {"to": "a, b", "subject": "café"}
    assert mail_headers(b"\nTo: in the body\n") == {}


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        (b"A: 1\r\n\r\nx\r\ny\r\n", True),
        (b"status: RO\nA: 1\nX-Gmail-Labels: a,\n b\nContent-Length: 4\n\nx\ny\n\n\n", True),
        (b"A: 1\n\nx\ny", True),
        (b"A: 1\nStatus-Code: 1\n\nx\ny\n", False),
        (b"A: 1\n\nStatus: RO\nx\ny\n", False),
        (b"A: 1\n\nx\n\ny\n", False),
        (b"A:  1\n\nx\ny\n", False),
    ],
)
def test_which_messages_share_a_key(other, is_same):
    assert (mail_key(other) == mail_key(b"A: 1\n\nx\ny\n")) is is_same


def test_a_cr_in_a_binary_part_is_data():
    assert mail_key(part(b"binary", b"a\r\nb")) != mail_key(part(b"binary", b"a\nb"))


def test_a_key_does_not_depend_on_the_blocks():
    head, lines = (
        b"A: 1\r\n\r\n",
        [b"a\r\n", b"\r\n", b"\n", *part(b"binary", b"\r\nb\n\n").splitlines(True)],
    )
    assert mail_key([head, *lines]) == mail_key(head + b"".join(lines))


@pytest.mark.parametrize(
    "name", ["utf-7''+2AA-", "punycode''-" + "9" * 1_000_000], ids=["7", "puny"]
)
def test_a_charset_that_gives_no_text_is_read_as_latin_1(name):
    spelt = name.partition("''")[2]
    message = f"Content-Type: multipart/mixed; boundary*={name}; name*={name}\n\nbody"
    assert [part.filename for part in mail_attachments(message.encode())] == [spelt]
