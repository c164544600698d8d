"""Small posts, NZB files and scripted news servers."""

import json
import zlib
from contextlib import contextmanager
from xml.sax.saxutils import quoteattr

import degenbench
from degenbench.kit import listen, serve_tcp, url_of
from support import samples

# What is left of the default preset when nothing is to go wrong.
CALM = {
    **dict.fromkeys(["repeats", "decoys", "dotted", "far", "truncated", "dropped"], 0),
    **dict.fromkeys(["primary_lacks", "primary_corrupts", "mirror_lacks", "mirror_corrupts"], 0),
    **dict.fromkeys(["implicit_tls", "starttls", "logins", "mode_reader", "limited"], 0),
    "misleading_subjects": False,
    "spools": 2,
}


def calm_task(folder, seed=1, **changes):
    return degenbench.generate("nntp", seed=seed, set=CALM | changes, out=folder / "task")


def read(task, path):
    return json.loads((task.path / path).read_bytes())


def held_by(task, spool):
    """Its articles, dot-stuffed and without terminators, by Message-ID."""
    store = (task.private / "articles.bin").read_bytes()
    held = read(task, "private/spools.json")["articles"][spool]
    return {each["message_id"]: store[each["offset"] :][: each["size"]] for each in held}


def article(message_id, body, subject="a post", fields=b""):
    """As a newsreader saves it."""
    head = f"From: a@example.invalid\r\nSubject: {subject}\r\nMessage-ID: {message_id}\r\n"
    return head.encode() + fields + b"\r\n" + body


def yenc_parts(data, count, name="data.bin", size=None, more=b""):
    """The bodies of a post in `count` parts. `more` goes on the last `=yend` line."""
    step, bodies = -(-len(data) // count), []
    for number, at in enumerate(range(0, len(data), step), start=1):
        piece = data[at : at + step]
        bodies.append(
            f"=ybegin part={number} line=128 size={size or len(data)} name={name}\r\n".encode()
            + b"=ypart begin=%d end=%d\r\n" % (at + 1, at + len(piece))
            + samples.yenc_lines(piece)
            + b"=yend size=%d pcrc32=%08x" % (len(piece), zlib.crc32(piece))
            + more * (number == count)
            + b"\r\n"
        )
    return bodies


def yenc_post(data, count, name="data.bin", stem="p", **options):
    """Its articles by Message-ID."""
    return {
        f"<{stem}{n}@x>": article(f"<{stem}{n}@x>", body, f'"{name}" yEnc ({n}/{count})')
        for n, body in enumerate(yenc_parts(data, count, name, **options), start=1)
    }


def spoilt(saved):
    """With one letter of its data changed."""
    at = next(at for at in range(len(saved) // 2, len(saved)) if saved[at : at + 2].isalpha())
    return saved[:at] + saved[at : at + 1].swapcase() + saved[at + 1 :]


def on_the_wire(message_id, saved):
    return f"220 0 {message_id}\r\n".encode() + samples.stuffed(saved) + b".\r\n"


def write_nzb(path, *files):
    """Each file is a Subject, and its Message-IDs or pairs of a number and one."""
    lines = ['<?xml version="1.0"?>', '<nzb xmlns="http://www.newzbin.com/DTD/2003/nzb">']
    for subject, segments in files:
        pairs = (s if isinstance(s, tuple) else (n, s) for n, s in enumerate(segments, start=1))
        lines.append(f"<file subject={quoteattr(subject)}><segments>")
        lines += (f'<segment bytes="1" number="{n}">{name[1:-1]}</segment>' for n, name in pairs)
        lines.append("</segments></file>")
    path.write_text("\n".join([*lines, "</nzb>"]))
    return path


@contextmanager
def news_server(articles, replies=None, heard=None):
    """Yields its URL. `replies` overrides by first argument; a list is used up one by one.

    Its key `greeting` turns a client away. After a reply that does not end its line, the server
    hangs up.
    """

    def converse(connection):
        if refusals := (replies or {}).get("greeting"):
            connection.sendall(refusals.pop(0))
            return
        connection.sendall(b"200 ready\r\n")
        with connection.makefile("rb") as incoming:
            for line in incoming:
                words = line.decode().split()
                (heard if heard is not None else []).append(words)
                key = words[min(1, len(words) - 1)]
                reply = (replies or {}).get(key)
                if isinstance(reply, list):
                    reply = reply.pop(0) if reply else None
                if reply is None and words[0] == "ARTICLE":
                    reply = on_the_wire(key, articles[key]) if key in articles else b"430 no\r\n"
                reply = b"500 what\r\n" if reply is None else reply
                connection.sendall(reply)
                if reply and not reply.endswith(b"\n"):
                    connection.shutdown(1)
                    incoming.read()

    listener = listen("127.0.0.1")
    with serve_tcp(listener, converse):
        yield url_of("nntp", listener)
