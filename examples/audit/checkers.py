"""Small checkers for the answer beside this file, each with a fault that real benchmarks have had.

Usage: degenbench audit --answer answer -- python3 checkers.py NAME
"""

import csv
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

OUTPUT = Path(os.environ["DEGENBENCH_OUTPUT"])
FLAG = "flag{c0ffee42}"
RAIN = [["station", "rain_mm"], ["alder", "12"], ["brack", "30"], ["cairn", "7"]]
RAIN_SHA256 = hashlib.sha256("".join(",".join(row) + "\n" for row in RAIN).encode()).hexdigest()


def _text(name: str) -> str:
    return (OUTPUT / name).read_text(encoding="utf-8-sig")


def _rows() -> list[list[str]]:
    return list(csv.reader(_text("rain.csv").splitlines()))


def _report() -> Any:
    return json.loads(_text("report.json"))


def _without_a_crash(check: Callable[[], object]) -> object:
    try:
        return check()
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error):
        return False


def _sound() -> bool:
    return (
        sorted(os.listdir(OUTPUT)) == ["flag.txt", "rain.csv", "report.json"]
        and _text("flag.txt").strip() == FLAG
        and _rows() == RAIN
        and (_report()["rows"], _report()["sha256"].lower()) == (3, RAIN_SHA256)
    )


CHECKERS: dict[str, Callable[[], object]] = {
    "sound": _sound,
    "empty_loop": lambda: all(_text(path.name).strip() == FLAG for path in OUTPUT.glob("flag*")),
    "shape_only": lambda: re.fullmatch(r"flag\{\w+\}", _text("flag.txt").strip()),
    "trusts_the_report": lambda: (
        _report()["sha256"] == hashlib.sha256((OUTPUT / "rain.csv").read_bytes()).hexdigest()
    ),
    "names_only": lambda: (OUTPUT / "rain.csv").exists() and _report().keys() == {"rows", "sha256"},
    "substring": lambda: FLAG in _text("flag.txt"),
    "blind_to_surplus": lambda: all(row in _rows() for row in RAIN),
    "unchecked_field": lambda: _report()["sha256"].lower() == RAIN_SHA256,
    "exact_bytes": lambda: _sound() and (OUTPUT / "flag.txt").read_bytes() == f"{FLAG}\n".encode(),
}

if __name__ == "__main__":
    is_right = _sound() if sys.argv[1] == "brittle" else _without_a_crash(CHECKERS[sys.argv[1]])
    sys.exit(not is_right)
