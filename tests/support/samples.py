"""Seeded inputs for the parsers: sound ones, and the same with a little damage."""

import base64
import binascii
import io
import re
import tarfile

# Around the vectors, the blocks of SHA-256, the decoder's blocks and the lanes' buffers.
EDGES = [0, 16, 32, 56, 64, 128, 256, 512, 1024, 3072, 4096, 9216, 12288, 32768]
PLAIN, BASE64, QUOTED_PRINTABLE, YENC = range(4)

_PLUS_42 = bytes((byte + 42) % 256 for byte in range(256))
_BODY_NOISE = [b".", b"\n.", b"\n..", b"\r\n.\r\n", b"=", b"==", b"=\n", b"\n=y", b"=y", b" \t"]
_SEPARATORS = [
    b"From ops@example.invalid Mon Jan  1 10:00:00 2001",
    b"From - Tue Feb 13 9:05 CET 2024",
    b"From 123@xxx Wed Mar 03 01:02:03 +0000 2021",
    b"From ops at example.invalid  Thu, 4 Apr 2019 10:00:00 -0700",
    b"From ",
    b"From ops",
    b"From ops@example.invalid",
    b"From - bo@example.invalid  Mon Oct 16 2023 16:18:56 GMT-0700",
    b"From - Di Okt 17 09:01:02 2023",
    b"From Leeds Mon 10 Mar 2025 08:15",
    b"From MAILER-DAEMON Mon Jan  1 10:00:00 2001",
    b"From " + b"3f" * 20 + b" Mon Sep 17 00:00:00 2001",
    b"From the desk of ops",
]
_MAIL_LINES = [
    b"",
    b"From here on it rains",
    b">From the start",
    b">>From the start",
    b"> From",
    b"F",
    b"Subject: level",
    b"x" * 1100,
    b"From: ops",
    b"Year: 1963",
    b" folded",
    *_SEPARATORS[::3],
    *(b"%s%s\nTo: a\nFrom: b" % (end, _SEPARATORS[0]) for end in (b"x.", b">", b"\xef\xbb\xbf")),
]


def near_an_edge(draw, most=1 << 20):
    return max(0, draw.choice([edge for edge in EDGES if edge <= most]) + draw.randint(-9, 9))


def damaged(draw, data, noise=()):
    """Up to three bytes changed, pieces put in, or ends cut off."""
    data = bytearray(data)
    for _ in range(draw.randint(1, 3)):
        at = draw.randint(0, len(data))
        piece = draw.choice([*noise, draw.randbytes(1), b"\n", b"\r", b"\0"])
        kept = draw.choice([at, at + len(piece), at + len(piece), at + 1, len(data)])
        data[at:kept] = piece
    return bytes(data)


def stuffed(text):
    return (b"\n" + text).replace(b"\n.", b"\n..")[1:]


def yenc_lines(data, width=128, ending=b"\r\n"):
    text = bytes(data).translate(_PLUS_42)
    for letter in b"=\0\r\n":
        text = text.replace(bytes([letter]), bytes([61, letter + 64]))
    # A line takes one byte more rather than end inside an escape.
    return b"".join(line + ending for line in re.findall(rb".{1,%d}(?:(?<==).)?" % width, text))


def encoded(draw, encoding, data):
    """`data` as whole lines, not yet stuffed."""
    ending = draw.choice([b"\r\n", b"\r\n", b"\n"])
    if encoding == BASE64:
        text, width = base64.b64encode(data), draw.choice([76, 76, 76, 60, 64, 72, 80, 75, 4, 1000])
        return b"".join(text[at : at + width] + ending for at in range(0, len(text), width))
    if encoding == QUOTED_PRINTABLE:
        return binascii.b2a_qp(data, istext=False).replace(b"\r", b"").replace(b"\n", ending)
    return yenc_lines(data, draw.choice([128, 63, 64, 7]), ending) if encoding == YENC else data


def payload(draw, most=13_000):
    """Random bytes, or only those that some encoding treats specially."""
    size = near_an_edge(draw, most)
    awkward = b"..\n\n\r= \ty\x04\x04\x13\xd6\xe0\xe3\x4fab"
    return draw.randbytes(size) if draw.random() < 0.6 else bytes(draw.choices(awkward, k=size))


def body(draw, encoding):
    text = stuffed(encoded(draw, encoding, payload(draw))) + draw.choice([b"", b".\r\n"])
    return damaged(draw, text, _BODY_NOISE) if draw.random() < 0.6 else text


def tar_header(name, size=0, flag=b"0", **fields):
    """A ustar header; `fields` such as at_482=b"..." overwrite bytes before it is summed."""
    member = tarfile.TarInfo(name)
    member.size, member.type = size, flag
    header = bytearray(member.tobuf(tarfile.GNU_FORMAT)[-512:])
    for place, value in fields.items():
        at = int(place.removeprefix("at_"))
        header[at : at + len(value)] = value
    return with_checksum(header)


def with_checksum(header):
    total = sum(header[:148]) + 8 * ord(" ") + sum(header[156:])
    return bytes(header[:148]) + b"%06o\0 " % total + bytes(header[156:])


def padded(data):
    return data + bytes(-len(data) % 512)


def _sparse_member(draw):
    """In GNU's old form, or in one of its three pax forms."""
    pairs, end = [], 0
    for _ in range(draw.randint(0, 4)):
        pairs.append((end + draw.randint(0, 2000), draw.randint(1, 700)))
        end = sum(pairs[-1])
    real_size, data = end + draw.randint(0, 900), draw.randbytes(sum(size for _, size in pairs))
    numbers = [str(number) for pair in pairs for number in pair]
    form = draw.choice(["gnu", "0.1", "1.0"] if pairs else ["gnu", "1.0"])
    if form == "gnu":
        entries = b"".join(b"%011o\0%011o\0" % pair for pair in pairs)
        header = tar_header("holes", len(data), b"S", at_386=entries, at_483=b"%011o" % real_size)
        return header + padded(data)
    member = tarfile.TarInfo("GNUSparseFile.0/holes")
    member.pax_headers = {"GNU.sparse.name": "holes", "GNU.sparse.realsize": str(real_size)}
    if form == "0.1":
        member.pax_headers["GNU.sparse.map"] = ",".join(numbers)
    else:
        member.pax_headers["GNU.sparse.major"] = "1"
        data = padded("".join(f"{n}\n" for n in [len(pairs), *numbers]).encode()) + data
    member.size = len(data)
    return member.tobuf(tarfile.PAX_FORMAT) + padded(data)


def sound_tar(draw, count):
    pieces, names = [], []
    form = draw.choice([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
    for index in range(count):
        if draw.random() < 0.1:
            pieces.append(_sparse_member(draw))
            continue
        member = tarfile.TarInfo(draw.choice(["", "./", "d/" * 60, "é" * 70]) + f"f{index % 7}")
        member.mode, member.mtime = draw.randrange(0o7777), draw.choice([0, 10**9, -5, 2**40])
        kinds = [tarfile.SYMTYPE, tarfile.DIRTYPE, tarfile.FIFOTYPE, tarfile.LNKTYPE]
        data = b""
        if names and draw.random() < 0.3:
            member.type, member.linkname = draw.choice(kinds), draw.choice(names)
        else:
            data = draw.randbytes(near_an_edge(draw))
            member.size = len(data)
        names.append(member.name)
        pieces.append(member.tobuf(form) + padded(data))
    return b"".join(pieces) + bytes(1024)


def tar(draw, count=6):
    archive = bytearray(sound_tar(draw, draw.randint(0, count)))
    fate = draw.random()
    if fate < 0.15:
        return damaged(draw, archive)
    if fate < 0.25:
        return bytes(archive) + sound_tar(draw, 2)
    headers = [at for at in range(0, len(archive), 512) if archive[at + 257 : at + 262] == b"ustar"]
    if fate < 0.75 and headers:
        # The checksum is mended, or the damage would never get past it.
        at = draw.choice(headers)
        place = draw.choice([0, 100, 124, 131, 136, 156, 156, 157, 345, 386, 398, 482, 490, 512])
        archive[at + place + draw.choice([0, 0, 1, 3, 20])] = draw.choice(
            b"\0\x80\xff 0159gxLSVDM/"
        )
        archive[at : at + 512] = with_checksum(archive[at : at + 512])
    return bytes(archive)


def mbox(draw, count=6):
    ending, out = draw.choice([b"\n", b"\n", b"\r\n"]), io.BytesIO()
    out.write(draw.choice([b"", b"", b"", b"\xef\xbb\xbf", ending]))
    for _ in range(draw.randint(0, count)):
        lines = draw.choices([*_MAIL_LINES, b"y" * near_an_edge(draw, 4096)], k=draw.randint(0, 8))
        text = b"".join(line + ending for line in lines)
        head = [
            draw.choice(_SEPARATORS),
            *draw.sample([b"Subject: gauge", b"From: ops"], draw.randint(1, 2)),
        ]
        if draw.random() < 0.4:
            head.append(b"Content-Length: %d" % (len(text) + draw.choice([0, 0, 0, 1, 9999])))
        out.write(ending.join([*head, b"", text]) + draw.choice([ending, ending, b""]))
    noise = [b"From ", b"\nFrom ", b"\n\n", b">", b" ", b"@"]
    return damaged(draw, out.getvalue(), noise) if draw.random() < 0.4 else out.getvalue()
