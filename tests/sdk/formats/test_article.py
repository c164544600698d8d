import base64
import binascii
import random
import zlib
from email.message import EmailMessage
from email.policy import SMTP

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from degenbench import UsageError
from degenbench.formats import ArticleDecoder, FormatError, decode_article, decode_articles
from support import samples
from support.files import sha256
from support.levels import assert_on_each_level
from support.machine import corpus
from support.strategies import sampled

STATUS = b"220 0 <a@example.invalid> article follows\r\n"
FIELDS = b"Message-ID: <a@example.invalid>\r\nSubject: one\r\n two\r\n"
BASE64 = FIELDS + b"Content-Transfer-Encoding: base64\r\n\r\n"
QUOTED = FIELDS + b"Content-Transfer-Encoding: quoted-printable\r\n\r\n"


def yenc(data, trailer=None):
    trailer = trailer or b"=yend size=%d crc32=%08x\r\n" % (len(data), zlib.crc32(data))
    opening = b"\r\n=ybegin line=128 size=%d name=a b.bin\r\n" % len(data)
    return FIELDS + opening + samples.stuffed(samples.yenc_lines(data)) + trailer


def article_of(draw, encoding, data):
    if encoding == samples.YENC:
        return yenc(data)
    head = BASE64 if encoding == samples.BASE64 else QUOTED
    text = samples.encoded(draw, encoding, data)
    return head + samples.stuffed(text + (b"=\r\n" if head is QUOTED else b""))


def in_chunks(wire, cuts):
    decoder = ArticleDecoder()
    for start, end in zip([0, *cuts], [*cuts, len(wire)], strict=True):
        decoder.feed(wire[start:end])
    return decoder.finish()


def transfer(draw, encoding):
    """Some data, its article on the wire, and where that is cut into chunks."""
    data = samples.payload(draw, 40_000)
    wire = draw.choice([b"", STATUS]) + article_of(draw, encoding, data)
    wire += draw.choice([b"", b".\r\n"])
    return data, wire, sorted(draw.choices(range(len(wire)), k=5))


@pytest.mark.parametrize("encoding", [samples.BASE64, samples.QUOTED_PRINTABLE, samples.YENC])
@settings(max_examples=60)
@given(st.data())
def test_what_was_encoded_comes_back_whole_or_in_chunks(encoding, drawn):
    data, wire, cuts = drawn.draw(sampled(transfer, encoding))

    def decoded():
        return [(a.data, a.sha256, a.crc32) for a in (decode_article(wire), in_chunks(wire, cuts))]

    assert_on_each_level([(data, sha256(data), zlib.crc32(data))] * 2, decoded)


@pytest.mark.parametrize(
    "wire",
    [BASE64 + b"LmEK\r\nLi5i\r\n", QUOTED + b"..a=0A=\r\n...b=\r\n", yenc(b".a\n..b")],
    ids=["base64", "quoted-printable", "yenc"],
)
def test_a_split_at_every_byte(wire):
    wire = STATUS + wire + b".\r\n"
    for cuts in (*([at] for at in range(len(wire))), list(range(len(wire)))):
        assert in_chunks(wire, cuts).data == b".a\n..b"


def test_headers_and_the_yenc_part():
    article = decode_article(memoryview(STATUS + yenc(b"abc")))
    assert article.headers == [("Message-ID", "<a@example.invalid>"), ("Subject", "one two")]
    assert (article.message_id, article.encoding) == ("<a@example.invalid>", "yenc")
    assert (article.yenc.name, article.yenc.offset, article.yenc.crc_checked) == (
        "a b.bin",
        0,
        True,
    )


def test_dots_are_removed_exactly_once_and_only_from_the_wire():
    wire = FIELDS + b"\r\n...a\r\n..\r\n"
    assert decode_article(wire).data == b"..a\r\n.\r\n"
    assert decode_article(wire, stuffed=False).data == b"...a\r\n..\r\n"


@pytest.mark.parametrize(
    "wire",
    [
        BASE64.replace(b"base64", b"BASE64 (mime) ") + b"YWJj \r\n",
        (BASE64 + b"YW\r\n\r\nJj").replace(b"\r\n", b"\n"),
        b"222 0 <a@b>\r\n" + yenc(b"abc").partition(b"\r\n\r\n")[2],
        yenc(b"abc", b"=yend size=3 crc32=FFFFFFFF352441C2\r\nsignature\r\n"),
        yenc(b"abc").replace(b"=ybegin", b"Some words first.\r\n\r\n=ybegin"),
    ],
)
def test_harmless_oddities(wire):
    assert decode_article(wire).data == b"abc"


def test_a_line_may_be_of_any_length():
    data = bytes(range(256)) * 1000
    assert decode_article(BASE64 + base64.b64encode(data)).data == data


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (b"", b"430 no such article\r\n", "not an article"),
        (FIELDS, b"YWJj\r\n.\r\n", "the empty line after the headers"),
        (BASE64 + b"YW", b"*j\r\n", "not a base64 character"),
        (BASE64 + b"YQ==\r\n", b"YQ==\r\n", "data after the base64 padding"),
        (BASE64 + b"YWJ\r\n", b".\r\n", "stops inside a group"),
        (BASE64 + b"YWJj\r\n.\r\n", b"220 0\r\n", "data after the terminator"),
        (QUOTED + b"a", b"=G0\r\n", "bad quoted-printable escape"),
        (FIELDS, b"Content-Transfer-Encoding: rot13\r\n\r\n", "unknown Content-Transfer"),
        (yenc(b"abc", b".")[:-1], b".\r\n", "no =yend"),
        (yenc(b"abc", b".")[:-1], b"=yend size=3 crc32=1\r\n", "should have 00000001"),
        (yenc(b"abc", b".")[:-1], b"=yend size=4\r\n", "should have 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_an_error_with_its_offset(before, after, cause):
    wire = before + after
    for decode in (decode_article, lambda wire: in_chunks(wire, list(range(len(wire))))):
        with pytest.raises(FormatError, match=cause) as raised:
            decode(wire)
        assert raised.value.offset == len(before)


def test_a_decoder_that_failed_gives_nothing_more():
    decoder = ArticleDecoder()
    with pytest.raises(FormatError):
        decoder.feed(BASE64 + b"*\r\n")
    with pytest.raises(UsageError, match="make a new one"):
        decoder.finish()


def test_a_batch_keeps_its_order_and_names_the_bad_article(level):
    draw = random.Random(1)
    payloads = [draw.randbytes(draw.randrange(200_000)) for _ in range(40)]
    wires = [BASE64 + base64.encodebytes(data) for data in payloads]
    digests = []
    with pytest.raises(FormatError, match="article 40: not a base64"):
        digests.extend(article.sha256 for article in decode_articles([*wires, BASE64 + b"*"]))
    assert digests == [sha256(data) for data in payloads]


def uuencoded(data, backtick=True):
    lines = (binascii.b2a_uu(data[n : n + 45], backtick=backtick) for n in range(0, len(data), 45))
    return b"begin 644 a b.bin\n" + b"".join(lines) + (b"`" if backtick else b" ") + b"\nend\n"


def multipart(*attachments, cte="base64"):
    message = EmailMessage(SMTP)
    message["Message-ID"] = "<a@example.invalid>"
    message.set_content("Words first.\n.\n")
    for data in attachments:
        message.add_attachment(data, "application", "octet-stream", filename="é.bin", cte=cte)
    return bytes(message)


@pytest.mark.parametrize("size", [0, 1, 14, 45, 46, 59, 1000])
def test_uuencode_as_old_and_new_encoders_write_it(size):
    data = random.Random(size).randbytes(size // 2).ljust(size, b"\0")
    stripped = b"\n".join(line.rstrip() for line in uuencoded(data, False).split(b"\n"))
    for body in (uuencoded(data), uuencoded(data, False), stripped):
        text = samples.stuffed(b"begin 644 days ago\nI wrote:\n" + body + b"-- \nme\n")
        wire = FIELDS + b"\r\n" + text.replace(b"\n", b"\r\n")
        for article in (decode_article(wire), in_chunks(wire, list(range(len(wire))))):
            assert (article.data, article.name, article.encoding) == (data, "a b.bin", "uuencode")
            assert article.sha256 == sha256(data)


def test_split_uuencode_only_on_request():
    lines = uuencoded(bytes(range(200))).splitlines(keepends=True)
    wires = [FIELDS + b"\r\n" + b"".join(lines[a:b]) for a, b in ((0, 2), (2, 5), (5, 9))]
    parts = [decode_article(wire + b"-- \nme\n", split=True) for wire in wires]
    assert b"".join(part.data for part in parts) == bytes(range(200))
    assert [part.uuencode for part in parts] == [("a b.bin", False), (None, False), (None, True)]
    assert decode_article(wires[1]).uuencode is None


@pytest.mark.parametrize("cte", ["base64", "quoted-printable"])
def test_the_attachment_of_a_multipart_article(cte):
    data = bytes(range(256)) * 3
    article = decode_article(samples.stuffed(multipart(data, cte=cte)) + b".\r\n")
    assert (article.data, article.name, article.encoding) == (data, "é.bin", cte)
    assert article.message_id == "<a@example.invalid>"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (FIELDS + b"\r\n" + uuencoded(bytes(99))[:-6], "no end line"),
        (FIELDS + b"\r\n" + uuencoded(bytes(99)).replace(b"````\nM", b"\nM"), "should hold 45"),
        (FIELDS + b"\r\n" + uuencoded(bytes(99)).replace(b"`\nM`", b"`\nM~"), "not a line of"),
        (FIELDS + b"\r\n" + uuencoded(b"a") * 2, "a second uuencoded file"),
        (multipart(b"a" * 300)[:-80], "no closing MIME boundary"),
        (multipart(b"abc").replace(b"YWJj", b"YW*j"), "not a base64 character"),
        (multipart(b"a", b"b"), "a second attachment"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_uuencode_and_multipart_are_errors(saved, cause):
    with pytest.raises(FormatError, match=cause):
        decode_article(saved, stuffed=False)


def test_public_yenc_posts():
    folder = corpus("yenc")
    parts = [decode_article(p.read_bytes(), stuffed=False) for p in sorted(folder.glob("*.ntx"))]
    assert b"".join(part.data for part in parts) == (folder / "joystick.jpg").read_bytes()
    assert parts[1].yenc.offset == len(parts[0].data)
