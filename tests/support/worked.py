"""Worked questions as a solver reads them, so that a real program can be asked the same."""

import re
from importlib import import_module

from degenbench.kit import Stream


def asked(family, kind, count=12):
    """The artefact's fenced blocks, the whole prompt and the right answer of each question."""
    puzzle = getattr(import_module(f"degenbench_kits.{family}.questions.worked"), f"_{kind}")
    stream, found = Stream(kind.encode()), []
    while len(found) < count:
        artefact, answers = puzzle(stream)
        if answers:
            prompt = f"{artefact.strip()}\n\n{(question := stream.choice(list(answers)))}"
            blocks = re.findall(r"(?s)```\n(.*?)\n```", prompt)
            found.append((blocks, prompt, str(answers[question])))
    return found


def dumped(block):
    return bytes.fromhex("".join(line[10:] for line in block.splitlines()))


def numbers(text):
    return [int(each) for each in re.findall(r"-?\d+", text)]


def last_line(prompt):
    return prompt.rpartition("\n")[2]


def number_after(words, prompt):
    return int(re.search(re.escape(words) + r" ?(-?\d+)", prompt)[1])
