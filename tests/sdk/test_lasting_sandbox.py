import os
import secrets
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import degenbench_reference
from degenbench import Sandbox, Unavailable, UsageError
from degenbench.kit import Launch, open_room, scratch_folder
from support.machine import require_program, running, wait_until


@pytest.fixture
def work():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture
def enter(work):
    with ExitStack() as stack:
        yield lambda limits, **options: stack.enter_context(open_room(work, limits, **options))


@pytest.fixture
def sandbox(enter, isolation):
    return enter(Sandbox(level=isolation), environment={"GREETING": "a=b"})


def shell(sandbox, script, **options):
    return sandbox.run(["sh", "-c", script], **options)


def long_time():
    return f"600.{secrets.randbelow(10**9)}"


def test_a_command_has_its_streams_its_variables_and_its_code(sandbox, isolation):
    ended = shell(
        sandbox, 'cat; echo "$GREETING $X" >&2; exit 7', stdin=b"in", environment={"X": ""}
    )
    assert (ended.stdout, ended.stderr, ended.returncode) == (b"in", b"a=b \n", 7)
    assert (ended.exceeded, ended.level, sandbox.level) == (None, isolation, isolation)
    assert len(sandbox.run(["head", "-c", "3000000", "/dev/zero"]).stdout) == 3_000_000
    assert sandbox.run(["no-such-program"]).returncode == 127


def test_a_server_lasts_until_the_sandbox_ends_though_it_keeps_printing(work, isolation):
    marker = long_time()
    with open_room(work, Sandbox(level=isolation)) as sandbox:
        script = "until test -e go; do sleep 0.02; done; head -c 500000 /dev/zero && touch done"
        assert (
            shell(sandbox, f"({script}; exec sleep $M) &", environment={"M": marker}).returncode
            == 0
        )
        shell(sandbox, "touch go")
        wait_until(lambda: running(marker))
        assert (work / "home/done").exists()
    assert not running(marker)
    assert work.stat().st_uid == os.geteuid()


def test_a_time_limit_ends_that_command_alone(sandbox):
    earlier, late = long_time(), long_time()
    shell(sandbox, f"sleep {earlier} &")
    ended = shell(sandbox, f"echo so far; sleep {late} & sleep {late}", seconds=5)
    assert (ended.exceeded, ended.returncode, ended.stdout) == ("seconds", 137, b"so far\n")
    wait_until(lambda: running(earlier) and not running(late))


def test_a_harness_can_call_time(sandbox, work):
    (time_is_up := threading.Event()).set()
    launch = Launch(argv=["sleep", "600"], work=work, sandbox=Sandbox(), time_is_up=time_is_up)
    assert sandbox.exec(launch).exceeded == "seconds"


def test_commands_run_side_by_side(sandbox):
    scripts = [f"touch {a}; until test -e {b}; do sleep 0.02; done" for a, b in ("ab", "ba")]
    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda script: shell(sandbox, script, seconds=60), scripts)
    assert [ended.returncode for ended in results] == [0, 0]


def test_what_we_add_later_is_the_solvers_and_its_home_grows_back(sandbox, work):
    (work / "late").write_text("")
    assert (
        shell(sandbox, "echo more >> ../late && cd .. && rm -r home && ln -s / home").returncode
        == 0
    )
    assert shell(sandbox, "pwd -P").stdout.decode().strip() == str(work / "home")


def test_a_solvers_script_is_brought_in_but_not_an_oracle(sandbox, work, tmp_path):
    def execute(*argv):
        return sandbox.exec(Launch(argv=argv, work=work, sandbox=Sandbox()))

    (tmp_path / "solve.sh").write_text("echo solved")
    assert execute("sh", tmp_path / "solve.sh").stdout == b"solved\n"
    oracle = f"{degenbench_reference.__path__[0]}/nntp/solve.py"
    assert execute("cat", oracle).returncode == 1
    with pytest.raises(UsageError, match="a solver cannot run it"):
        execute("sh", oracle)


def test_printing_without_end_meets_the_limit(enter, isolation):
    sandbox = enter(Sandbox(level=isolation, output=1 << 20))
    assert sandbox.run(["yes"]).exceeded == "output"
    assert sandbox.run(["true"]).returncode == 0


def test_a_sandbox_that_outgrows_its_memory_ends_and_says_so(enter, isolation):
    sandbox = enter(Sandbox(level=isolation, memory=100 << 20))
    hog = "/usr/bin/python3 -c 'import time; x = b\"1\" * 40_000_000; time.sleep(600)'"
    for ended in (
        shell(sandbox, f"{hog} & {hog} & {hog} & {hog}", seconds=60),
        sandbox.run(["true"]),
    ):
        assert (ended.exceeded, ended.returncode) == ("memory", 137)


@pytest.mark.usefixtures("namespaces")
def test_its_init_cannot_be_killed_or_read(enter):
    sandbox = enter(Sandbox())
    shell(sandbox, "kill -INT 1; kill -STOP 1; kill -KILL 1; kill -KILL -1")
    assert shell(sandbox, "ls /proc/1/fd/ || echo closed").stdout == b"closed\n"


@pytest.mark.usefixtures("namespaces")
def test_a_wrecked_sandbox_only_fails_its_commands(enter):
    sandbox = enter(Sandbox())
    shell(sandbox, "prlimit --pid 1 --nofile=3:3")
    assert [sandbox.run(["true"]).returncode for _ in range(2)] == [137, 137]


@pytest.mark.usefixtures("namespaces")
def test_root_has_the_number_but_no_rights(enter):
    sandbox = enter(Sandbox(), role="root")
    ended = shell(sandbox, "id -un; touch a; chown 0:0 a && grep CapEff /proc/self/status")
    assert ended.stdout.split() == [b"root", b"CapEff:", b"0" * 16]


@pytest.mark.usefixtures("namespaces")
def test_a_network_admin_keeps_its_networks_and_cannot_lift_a_mount(enter):
    require_program("ip", "iproute2")
    sandbox = enter(Sandbox(), role="network_admin")
    script = "ip netns add a && ip netns add b && ip -n a link add x type veth peer y netns b"
    assert shell(sandbox, script).stderr == b""
    assert b"y@" in shell(sandbox, "ip netns exec b ip link").stdout
    assert sandbox.run([sys.executable, "-c", "import pydantic"]).returncode == 0
    for attempt in ("umount -l /etc/passwd", "mount -o remount,bind,rw /usr", "unshare -U true"):
        assert shell(sandbox, attempt).returncode, attempt
    with pytest.raises(Unavailable, match="needs namespaces"):
        enter(Sandbox(level="landlock"), role="network_admin")


def test_nothing_is_left_when_we_are_killed(work, isolation):
    marker = long_time()
    program = (
        "import pathlib, sys; from degenbench import Sandbox, kit\n"
        "with kit.open_room(pathlib.Path(sys.argv[1]), Sandbox(level=sys.argv[2])) as r:\n"
        "    r.run(['sh', '-c', sys.stdin.read()])"
    )
    command = [sys.executable, "-c", program, work, isolation]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        with process.stdin:
            process.stdin.write(f"exec sleep {marker}".encode())
        wait_until(lambda: running(marker))
        process.kill()
    wait_until(lambda: not running(marker))
