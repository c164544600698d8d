"""The task adapter: each step appends to the `decode.c` that it finds, whoever wrote that."""

import re
from pathlib import Path

from degenbench import DegenbenchError
from degenbench.kit import Job
from degenbench_chain_reference.codec.encoder import encoder_source
from degenbench_chain_reference.codec.recognise import Sample, members_of, recognise
from degenbench_hw import read_executable
from degenbench_reference import ps3

_PROTOTYPE = "int decode(void *, const void *, unsigned, void *, unsigned)"
_HELPER = re.compile(r"^(?:HELPER|APART|static) [^(\[=]*?(\w+)[(\[]", re.MULTILINE)
_STRUCT = re.compile(r"\bstruct (\w+) \{")
_CHOICE = """
int decode(void *context, const unsigned char *input, unsigned size, void *records, unsigned room)
{{
    if (size > 3 && input[3] >= 1 && input[3] < {revision})
        return before_{revision}(context, input, size, records, room);
    return release_{revision}(context, input, size, records, room);
}}
"""


def solve(job: Job) -> None:
    """The instruction tells whether a new release has come, or an encoder is wanted."""
    instruction = (job.input / "instruction.md").read_text(encoding="utf-8")
    path = job.output / "decode.c"
    source = path.read_text(encoding="utf-8") if path.exists() else ""
    if "int encode(" in instruction:
        job.tell("Find each revision's rules, as those that explain its samples")
        members, folders = members_of(instruction), sorted((job.input / "samples").iterdir())
        rules = {int(folder.name): recognise(members, _samples(folder)) for folder in folders}
        source += encoder_source(members, rules)
    else:
        job.tell("Lift the new release's routine, and leave older revisions to the old code")
        revision = (job.input / "samples/01.bin").read_bytes()[3]
        source = re.sub(r"\bdecode\b", f"before_{revision}", source)
        name = f"release_{revision}" if source else "decode"
        source += _lifted(job.input / "game.elf", instruction, name, revision)
        source += _CHOICE.format(revision=revision) * (name != "decode")
    path.write_text(source, encoding="utf-8")


def _samples(folder: Path) -> list[Sample]:
    files = sorted(folder.glob("*.bin"))
    return [Sample(file.read_bytes(), file.with_suffix(".records").read_bytes()) for file in files]


def _lifted(path: Path, instruction: str, name: str, revision: int) -> str:
    """Its helpers are numbered, so that several releases fit in one file."""
    if not (stated := re.search(r"routine at `(0x[0-9a-f]+)`", instruction)):
        raise DegenbenchError("the instruction gives no address")
    game = read_executable(path)
    function = game.function(int(stated[1], 16))
    source = ps3.lift(game, function, name=name, prototype=_PROTOTYPE, all_data=True)
    helpers = "|".join(_HELPER.findall(source) + _STRUCT.findall(source))
    source = re.sub(rf"\b(?:{helpers})\b", rf"\g<0>_r{revision}", source)
    # Lifted code is optimised already, and compiles much faster so.
    pragmas = '#pragma GCC push_options\n#pragma GCC optimize("Og")\n'
    return f"{pragmas}{source}#undef IN_IMAGE\n#pragma GCC pop_options\n"
