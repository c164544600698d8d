"""The answers to the worked questions, held against Dovecot and Python's `email`."""

import re
from email import message_from_string
from email.utils import mktime_tz, parsedate_tz

from support.dovecot import dovecot
from support.worked import asked, last_line, number_after


def test_dovecot_agrees_on_the_sections(tmp_path):
    questions = asked("mail", "sections")
    for place in ("cur", "new", "tmp"):
        (tmp_path / place).mkdir()
    for number, ((block,), _, _) in enumerate(questions):
        (tmp_path / f"cur/{1000 + number}.x:2,").write_text(block + "\n")
    with dovecot(tmp_path) as server, server.client() as client:
        client.select_folder("INBOX")
        for uid, (_, prompt, right) in enumerate(questions, start=1):
            words = re.findall(r"note-\w+", last_line(prompt))
            for word, section in zip(words, right.split(", "), strict=True):
                text = client.fetch([uid], [f"BODY[{section}]"])[uid][f"BODY[{section}]".encode()]
                assert re.fullmatch(rf"(Subject: \w+\s+)?{word}\s*", text.decode())


def test_python_agrees_on_the_delays():
    for (block,), prompt, right in asked("mail", "hops", 30):
        dates = dict(re.findall(r"by (mx\d).*\n\t([^(\n]*)", block.replace("-0000", "UT")))
        first, last = (mktime_tz(parsedate_tz(dates[n])) for n in re.findall(r"mx\d", prompt)[-2:])
        assert last - first == int(right)


def test_python_agrees_on_the_names():
    for (block,), prompt, right in asked("mail", "names", 30):
        header = re.split(r"\n(?=\S)", block)[number_after("in header", prompt) - 1]
        assert message_from_string(header).get_filename() == right
