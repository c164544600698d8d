"""Run each C parser under libFuzzer: `make fuzz`. Corpus and findings stay in `build/fuzz`."""

import subprocess
import sys

from support import targets
from support.machine import ROOT

LONGEST_INPUT = 20_000


def main(seconds):
    folder = ROOT / "build/fuzz"
    folder.mkdir(parents=True, exist_ok=True)
    flags = [*targets.SANITIZERS, "-fsanitize=fuzzer", "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"]
    failed = False
    for name, program in targets.build("clang", flags, folder).items():
        corpus, log = folder / f"{name}-corpus", folder / f"{name}.log"
        corpus.mkdir(exist_ok=True)
        for index, data in enumerate(targets.inputs(name, 300)):
            (corpus / f"sample-{index}").write_bytes(data[:LONGEST_INPUT])
        options = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT}", "-timeout=20"]
        with log.open("wb") as file:
            code = subprocess.run([program, *options, corpus], cwd=folder, stderr=file).returncode
        print(f"{name}: {f'FAILED, see {log}' if code else log.read_text().splitlines()[-1]}")
        failed |= code != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
