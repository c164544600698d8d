"""The answers to the knowledge questions, held against dpkg and apt."""

import re
import subprocess
from functools import cmp_to_key

from degenbench import Sandbox
from degenbench.kit import Stream, scratch_folder
from degenbench_kits.packages.questions import questions
from degenbench_kits.packages.shared.stanzas import pin
from degenbench_kits.packages.variant import PRESETS
from degenbench_kits.packages.world.root import open_root

QUESTIONS = [q for seed in range(10) for q in questions(PRESETS["medium"], Stream(bytes([seed])))]
PLACES = ["lowest", "second lowest", "second highest", "highest"]


def test_dpkg_agrees_on_the_order_of_versions():
    def compare(a, b):
        return 1 if subprocess.run(["dpkg", "--compare-versions", a, "lt", b]).returncode else -1

    asked = [
        (q, found) for q in QUESTIONS if (found := re.search("is the (.+) for dpkg", q.prompt))
    ]
    assert len(asked) == 40
    for question, place in asked:
        ordered = sorted([question.right, *question.wrong], key=cmp_to_key(compare))
        assert ordered[PLACES.index(place[1])] == question.right


def test_apt_agrees_on_the_candidates():
    asked = {f"p{n}": q for n, q in enumerate(QUESTIONS) if "candidate" in q.prompt}
    index = status = pins = ""
    for name, question in asked.items():
        record = f"Package: {name}\nArchitecture: all\nDescription: x\nVersion: "
        for version, priority in re.findall(r"(\S+) with (-?\d+)", question.prompt):
            index += f"{record}{version}\nFilename: x\n\n"
            pins += pin(name, version, priority) + "\n"
        installed = re.search(r"Version (\S+) is installed", question.prompt)[1]
        status += f"{record}{installed}\nStatus: install ok installed\n\n"
    texts = {
        "srv/Packages": index,
        "var/lib/dpkg/status": status,
        "etc/apt/preferences": pins,
        "etc/apt/sources.list": "deb [trusted=yes] file:@WORK@/root/srv ./\n",
    }
    files = {path: text.encode() for path, text in texts.items()}
    with scratch_folder() as work, open_root(files, work, Sandbox(), []) as (sandbox, _):
        sandbox.run(["apt-get", "update"])
        policy = sandbox.run(["apt-cache", "policy", *asked]).stdout.decode()
    assert len(asked) == 40
    assert re.findall(r"Candidate: (\S+)", policy) == [q.right for q in asked.values()]
