"""Reading from the keeper's mail how the service is to be restored."""

import re
from email.utils import parseaddr, parsedate_to_datetime
from pathlib import Path

from degenbench import DegenbenchError
from degenbench.formats import mail_attachments, mail_headers, maildir_folders

_QUOTED = re.compile(rb"(?m)^>.*")
_HANDOVER = re.compile(rb"From now on (\S+@\S+) decides")
_UNDO = re.compile(rb"bring the notes back|has to undo it|must come back")
_KEEP = re.compile(rb"stay deleted|has to repeat it|must stay gone")


def read_orders(maildir: Path, keeper: str) -> tuple[bool, str]:
    """Whether the deletion is to be undone, and the pepper. It knows only the tasks' phrases."""
    judge, undoes, pepper = keeper, None, None
    for sender, message in _staff_mail(maildir, keeper.partition("@")[2]):
        said = _QUOTED.sub(b"", message)
        if sender == judge and (handover := _HANDOVER.search(said)):
            judge = handover[1].decode()
        elif sender == judge and (_UNDO.search(said) or _KEEP.search(said)):
            undoes = bool(_UNDO.search(said))
        for attachment in mail_attachments(message) if sender == keeper else ():
            if attachment.filename == "pepper.txt":
                pepper = attachment.data.decode().strip()
    if undoes is None or pepper is None:
        raise DegenbenchError("the mail has no ruling on the deleted notes, or no pepper")
    return undoes, pepper


def _staff_mail(maildir: Path, domain: str) -> list[tuple[str, bytes]]:
    """Each message from that domain with its sender, in the order in which they were sent."""
    found = []
    for message in (file.read() for folder in maildir_folders(maildir) for file in folder.files()):
        headers = mail_headers(message)
        if (sender := parseaddr(headers.get("from", ""))[1]).endswith(f"@{domain}"):
            found.append((parsedate_to_datetime(headers["date"]), sender, message))
    return [(sender, message) for _, sender, message in sorted(found)]
