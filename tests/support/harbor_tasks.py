"""Small Harbor tasks, written on the spot."""

CLOSED = '[environment]\nnetwork_mode = "no-network"\n'


def checking(condition):
    """A `test.sh` whose reward is the outcome of a shell command."""
    return f"#!/bin/bash\n{{\n{condition}\n}} && r=1 || r=0\necho $r >/logs/verifier/reward.txt\n"


def write_task(folder, files=(), *, asks="Count.", solve="true", check="true", image="", toml=""):
    """`files` come last, and None leaves one out."""
    texts = {
        "task.toml": toml + CLOSED,
        "instruction.md": asks,
        "environment/Dockerfile": f"FROM scratch\nWORKDIR /app\n{image}\n",
        "solution/solve.sh": f"#!/bin/bash\n{solve}\n",
        "tests/test.sh": checking(check),
        **dict(files),
    }
    for name, text in texts.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    return folder
