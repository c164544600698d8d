"""Small mboxes and Maildirs for tests."""

import os

SEPARATOR = b"From ops@example.invalid Mon Jan  1 10:00:00 2001\n"
ARRIVED = 978_343_200


def message(subject, headers=b"", body=b"Levels are steady.\n"):
    return b"Subject: %s\n%s\n%s" % (str(subject).encode(), headers, body)


def write_mbox(path, *messages, separator=SEPARATOR):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(separator + each + b"\n" for each in messages))
    return path


def write_maildir(root, files):
    for name, data in files.items():
        for place in ("cur", "new", "tmp"):
            ((root / name).parent.parent / place).mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
        os.utime(root / name, (ARRIVED, ARRIVED))
    return root


def held(folder):
    """The bytes and flags of each message in one folder, read without the code under test."""
    paths = [*folder.glob("cur/*"), *folder.glob("new/*")]
    return sorted((path.read_bytes(), path.name.partition(":2,")[2]) for path in paths)


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(p.relative_to(root)): (p.read_bytes(), p.stat().st_mtime_ns) for p in files}
