"""`degenbench serve` for a world that the solver works inside."""

import json
import os
import subprocess
import termios

import pytest

from support.machine import command_line, wait_until
from support.toys import register_toys

SOLUTION = 'cp "$DEGENBENCH_INPUT/word" "$ROOM/board"'


@pytest.fixture
def serve(tmp_path_factory, monkeypatch, tmp_path, namespaces):
    register_toys(tmp_path_factory, monkeypatch)
    subprocess.run(
        command_line("generate", "room", "--seed", 1, "--out", tmp_path / "task"), check=True
    )
    options = ("--out", tmp_path / "run", "--env-file", tmp_path / "variables.json", "--json")
    return command_line("serve", tmp_path / "task", *options)


def test_an_outside_agent_sends_commands_in(serve, tmp_path, odd_tmpdir, monkeypatch):
    monkeypatch.setenv("TMPDIR", odd_tmpdir)
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        wait_until((file := tmp_path / "variables.json").exists)
        in_world = json.loads(file.read_text())["DEGENBENCH_IN_WORLD"]
        script = f"{SOLUTION}; ls {tmp_path}/task || hostname; exit 3".encode()
        ended = subprocess.run([in_world, "-i", "sh"], input=script, capture_output=True)
        with subprocess.Popen([in_world, "sleep", "600"], stderr=subprocess.DEVNULL):
            record = json.loads(server.communicate(b"\n", timeout=120)[0])
    assert (ended.returncode, ended.stdout) == (3, b"sandbox\n")
    assert record["verdict"]["outcome"] == "passed"


def test_a_person_gets_a_shell_with_job_control(serve):
    near, far = os.openpty()
    modes, seen = termios.tcgetattr(far), bytearray()

    def type_after(text, keys):
        while text not in seen:
            seen.extend(os.read(near, 4096))
        seen.clear()
        os.write(near, keys.encode())

    command = ["timeout", "120", "setsid", "--wait", "--ctty", *serve]
    with subprocess.Popen(command, stdin=far, stdout=subprocess.PIPE, stderr=far) as server:
        os.close(far)
        type_after(b"world:~$ ", "sh -c 'echo $((6 * 7))z; exec sleep 600'\n")
        type_after(b"42z", "\x03")
        type_after(b"world:~$ ", f"{SOLUTION}; exit\n")
        record = json.load(server.stdout)
    assert record["verdict"]["outcome"] == "passed"
    assert termios.tcgetattr(near) == modes
    os.close(near)
