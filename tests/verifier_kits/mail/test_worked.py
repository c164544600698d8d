"""The answers to the worked questions, held against Dovecot."""

import re

from support.dovecot import dovecot
from support.worked import asked, last_line


def as_mbox(block):
    """Dovecot takes a message's INTERNALDATE from its From line."""
    messages = re.findall(r"# \d+(?:, INTERNALDATE 2 May 2024 (\S+) \+0000)?\n([^#]*)", block)
    return "".join(
        f"From a@a.example Thu May  2 {arrived or '09:00'}:00 2024 +0000\n{headers}\nx\n\n"
        for arrived, headers in messages
    )


def test_dovecot_agrees(tmp_path):
    cases = [it for kind in ("threads", "sorting", "mbox") for it in asked("mail", kind)]
    for case, ((block,), _, _) in enumerate(cases):
        (tmp_path / str(case)).write_text(as_mbox(block + "\n") or block + "\n")
    with (
        dovecot(tmp_path, "mbox") as server,
        server.client() as client,
        client.socket().makefile("rb") as replies,
    ):
        for case, (_, prompt, right) in enumerate(cases):
            client.select_folder(str(case))
            command = re.search("`(.*?)`", last_line(prompt))[1]
            client.socket().sendall(f"t {command}\r\n".encode())
            lines = []
            while not lines or not lines[-1].startswith("t "):
                lines.append(next(replies).decode().strip())
            said = re.search(r"(?m)^\* (?:THREAD|SORT|SEARCH) (.*)", "\n".join(lines))[1]
            assert (said if "(" in said else said.replace(" ", ", ")) == right, prompt
