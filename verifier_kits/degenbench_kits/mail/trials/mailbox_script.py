"""The migration that most people would write. Trials deliver this file as their program."""

import json
import mailbox
import sys
from pathlib import Path

if __name__ == "__main__":
    source = Path(sys.argv[1])
    root = mailbox.Maildir(sys.argv[2])
    for box in json.loads((source / "collection.json").read_bytes())["mailboxes"]:
        name = box["folder"].replace("/", ".")
        folder = root if name == "INBOX" else root.add_folder(name)
        for message in mailbox.mbox(source / box["file"], create=False):
            folder.add(mailbox.MaildirMessage(message))
