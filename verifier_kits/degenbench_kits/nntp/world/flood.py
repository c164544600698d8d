"""The spools of a search: a few stored articles in a flood of uploads that is made on demand."""

import re
import zlib
from bisect import bisect_left
from email.utils import formatdate
from functools import partial

from degenbench.kit import Stream
from degenbench_kits.nntp.shared import netnews
from degenbench_kits.nntp.shared.files import StoredArticle
from degenbench_kits.nntp.shared.search import Groups
from degenbench_kits.nntp.world.spool import Group, Held, Read, Spool

# The articles of each file in an upload: its data, its PAR2 index and its recovery blocks.
_SHAPES = ((12, 1, 3), (13, 1, 2), (11, 1, 4), (14, 1, 1))
_UPLOAD = sum(_SHAPES[0])
_LINE = 128
_UNESCAPED = bytes(byte + 64 if byte in b"\0\t\n\r =." else byte for byte in range(256))
_MINUS_42 = bytes((byte - 42) % 256 for byte in range(256))
_CHECK_DIGITS = netnews.ID_DIGITS - 8
_OUR_ID = re.compile(rf"<([0-9a-f]{{{_CHECK_DIGITS}}})([0-9a-f]{{8}})@.*")


class Flood:
    """Other people's uploads. A Message-ID holds its article's place, so that none is stored."""

    def __init__(self, carried: Groups) -> None:
        self._network, self._groups = carried.network, carried.groups
        self._stream = Stream(carried.network.secret.encode())

    def find(self, message_id: str) -> Held | None:
        """The article, if it is one of the flood."""
        if not (match := _OUR_ID.fullmatch(message_id)):
            return None
        index, group = divmod(int(match[2], 16) ^ self._mask(match[1]), len(self._groups))
        if index >= self._groups[group].flood:
            return None
        found = self.article(group, index)
        return found if found.entry.message_id == message_id else None

    def article(self, group: int, index: int) -> Held:
        """The same each time."""
        network, stored = self._network, self._groups[group]
        upload = self._stream.fork(f"upload {group} {index // _UPLOAD}")
        own = self._stream.fork(f"article {group} {index}")
        shape, file, number = upload.choice(_SHAPES), 0, index % _UPLOAD + 1
        while number > shape[file]:
            file, number = file + 1, number - shape[file]
        total, name = shape[file], upload.fork(str(file)).token(12)
        size = upload.between(6000, 11_000) // (5 if file == 1 else 1)
        account = netnews.Account(upload.choice(network.providers), upload.token(12))
        check = own.token(_CHECK_DIGITS)
        place = (index * len(self._groups) + group) ^ self._mask(check)
        message_id = f"<{check}{place:08x}@{account.site}>"
        arrived = netnews.flood_time(network, index, stored.flood)
        fields = {
            "Path": network.path(account.site, own),
            "From": netnews.made_up_poster(upload),
            "Newsgroups": stored.name,
            "Subject": network.subject.format(
                file=file + 1, files=3, name=name, number=number, total=total, size=size * total
            ),
            "Date": formatdate(arrived, usegmt=True),
            "Message-ID": message_id,
        }
        head = netnews.head(fields, account, arrived)
        text = own.bytes(size).translate(_UNESCAPED)
        crc = zlib.crc32(text.translate(_MINUS_42))
        lines = [
            head,
            b"=ybegin part=%d total=%d line=%d size=%d name=%s"
            % (number, total, _LINE, size * total, name.encode()),
            b"=ypart begin=%d end=%d" % (size * (number - 1) + 1, size * number),
            *(text[at : at + _LINE] for at in range(0, size, _LINE)),
            b"=yend size=%d part=%d pcrc32=%08x\r\n" % (size, number, crc),
        ]
        whole = b"\r\n".join(lines)
        entry = StoredArticle(message_id=message_id, offset=0, head_size=len(head), size=len(whole))
        return Held(entry, lambda offset, count: whole[offset : offset + count])

    def _mask(self, check: str) -> int:
        return int(self._stream.fork(check).token(8), 16)


def flooded_spool(name: str, carried: Groups, read: Read, most_bytes: int) -> Spool:
    """What the spool of this name has of the groups."""
    flood = Flood(carried)
    by_id = {
        article.message_id: Held(article, read)
        for group in carried.groups
        for article in group.planted
        if name not in article.lacking_on
    }

    def at(position: int, taken: list[int], number: int) -> Held | None:
        group, before = carried.groups[position], bisect_left(taken, number)
        if taken[before : before + 1] == [number]:
            return by_id.get(group.planted[before].message_id)
        return flood.article(position, number - group.first - before)

    def held(position: int) -> Group:
        """A spool does not know of numbers after the last article that it has."""
        group = carried.groups[position]
        lacking = {each.number for each in group.planted if name in each.lacking_on}
        stop = group.first + group.flood + len(group.planted)
        while stop - 1 in lacking:
            stop -= 1
            lacking.remove(stop)
        find = partial(at, position, [article.number for article in group.planted])
        return Group(group.description, range(group.first, stop), frozenset(lacking), find)

    groups = {group.name: held(position) for position, group in enumerate(carried.groups)}
    return Spool(groups, lambda wanted: by_id.get(wanted) or flood.find(wanted), {}, most_bytes)
