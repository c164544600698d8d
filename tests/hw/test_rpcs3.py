"""That the double has each fault of RPCS3's stub, that the relay cures it, and attaching."""

import re
import socket
from contextlib import closing, contextmanager

import pytest

from degenbench import Sandbox, Unavailable, UsageError
from degenbench.kit import scratch_folder
from degenbench_hw import Outcome, _rpcs3, load, write_rpcs3_files
from degenbench_hw._image import make_image
from degenbench_hw._relay import Relay
from support.machine import corpus, require_program, reserved_port
from support.ppu import REAL_RPCS3, build, installed_double, running_double

SOURCE = """
int f(int how)
{
    for (volatile int n = 0; n < 200000 || how == 1; n++) {}
    register long number __asm__("r11") = how == 3 ? 41 : 9999;
    if (how == 3 || how == 4)
        __asm__ volatile("sc" : : "r"(number));
    if (how == 5)
        return *(volatile int *)(1l << 32);
    return how == 2 ? *(volatile int *)16 : 7;
}
"""
SLEEPER = """
int f(long seconds)
{
    register long sys_timer_sleep __asm__("r11") = 142, argument __asm__("r3") = seconds;
    if (seconds)
        __asm__ volatile("sc" : "+r"(argument) : "r"(sys_timer_sleep));
    return 7;
}
"""


class Client:
    """The remote protocol, as bluntly as gdb speaks it."""

    def __init__(self, connection):
        self.connection = connection

    def send(self, request):
        self.connection.sendall(b"$%s#%02x" % (request, sum(request) % 256))
        assert self.connection.recv(1) == b"+"

    def reply(self, seconds=60):
        """None if the stub has died."""
        self.connection.settimeout(seconds)
        data = b""
        while data[-3:-2] != b"#":
            if not (more := self.connection.recv(1)):
                return None
            data += more
        self.connection.sendall(b"+")
        return data[1:-3]

    def ask(self, request):
        self.send(request)
        return self.reply()

    def start_call(self, program, how):
        """Call `f` by hand, with a breakpoint where it returns to."""
        function, driver = program.function("f"), make_image(program, 1).driver
        self.send(b"vCont;c")
        self.connection.sendall(b"\x03")
        assert self.reply() == b"S05"
        # A thread that has not started would lose the pc, and a test would wait for ever.
        assert int(self.ask(b"p40"), 16)
        values = {1: 0x813_0000, 2: function.toc, 3: how, 64: function.address, 67: driver.done}
        assert {self.ask(b"P%x=%016x" % each) for each in values.items()} == {b"OK"}
        assert self.ask(b"Z0,%x,4" % driver.done) == b"OK"
        self.send(b"vCont;c")


@pytest.fixture
def program():
    return build(SOURCE, "f")


@pytest.fixture
def folder():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture
def address():
    with reserved_port() as port:
        yield f"127.0.0.1:{port}"


@contextmanager
def connected(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        yield connection


@pytest.fixture
def double(program, folder):
    write_rpcs3_files(program, folder, str(folder / "stub"))
    with running_double(folder) as process:
        yield process


@pytest.fixture
def direct(double, folder):
    with connected(folder / "stub") as connection:
        yield Client(connection)


@pytest.fixture
def relayed(program, direct, folder):
    relay = Relay(folder / "relay", direct.connection, make_image(program, 1).segments)
    with closing(relay), connected(folder / "relay") as connection:
        yield Client(connection)


def test_double_reports_a_breakpoint_only_when_a_byte_arrives(program, direct):
    direct.start_call(program, 0)
    with pytest.raises(TimeoutError):
        direct.reply(seconds=1)
    direct.connection.sendall(b"\x03")
    assert direct.reply() == b"S05"


@pytest.mark.parametrize("read", [b"mfffffffffffffff0,8", b"m800fffc,8"])
def test_double_dies_of_a_bad_read(direct, read):
    assert direct.ask(b"mfffc,4") == b"E01"
    assert direct.ask(read) is None


def test_double_tells_only_its_log_of_a_crash(program, double, direct):
    direct.start_call(program, 2)
    assert "Access violation reading" in double.stderr.readline()
    direct.connection.sendall(b"-")
    with pytest.raises(TimeoutError):
        direct.reply(seconds=0.2)


def test_double_neither_steps_nor_patches_code_nor_detaches_nor_ends(double, direct):
    assert direct.ask(b"p40") == b"0" * 16
    direct.ask(b"P40=0000000000010000")
    assert (direct.ask(b"vCont;s"), direct.ask(b"p40")) == (b"S05", b"0000000000010000")
    assert (direct.ask(b"M10000,1:00"), direct.ask(b"D")) == (b"E03", b"")
    direct.send(b"k")
    direct.connection.shutdown(socket.SHUT_RDWR)
    assert "fatal error" in double.stderr.readline()
    assert double.poll() is None


def test_double_greets_gdb_as_the_real_stub_does(direct):
    replies = {
        b"qSupported:multiprocess+;swbreak+": b"PacketSize=1200",
        b"vMustReplyEmpty": b"",
        b"Hg0": b"OK",
        b"?": b"S05",
        b"qfThreadInfo": b"m0000000001000000l",
        b"qsThreadInfo": b"",
        b"qAttached": b"1",
        b"qC": b"QC0000000001000000",
        b"X10000000,0:": b"",
        b"vCont?": b"vCont;c;s;C;S",
    }
    assert {request: direct.ask(request) for request in replies} == replies
    # It withholds msr, xer and fpscr.
    assert re.fullmatch(rb"[0-9a-f]{1040}x{16}[0-9a-f]{40}x{16}", direct.ask(b"g"))


def test_double_answers_a_whole_recorded_session_as_the_real_stub_did(direct):
    log = (corpus("../rpcs3") / "packets.log").read_text()
    exchanges = re.findall(r"(?m)^w \+?\$(.*)#..\nr \+\$(.*)#..$", log)
    assert len(exchanges) > 200
    for request, reply in exchanges:
        if request == "g":
            blank = str.maketrans("123456789abcdef", "0" * 15)
            assert direct.ask(b"g").decode().translate(blank) == reply.translate(blank)
        elif request[0] not in "mM":
            assert direct.ask(request.encode()).decode() == reply, request


def test_relay_brings_every_stop_once_and_no_bad_read(program, relayed):
    for _ in range(10):
        relayed.start_call(program, 0)
        assert relayed.reply() == b"S05"
        # An interrupt that crosses the stop reply must not reach the stub.
        relayed.connection.sendall(b"\x03")
        assert relayed.ask(b"p3") == b"0000000000000007"
    assert relayed.ask(b"mfffffffffffffff0,8") == b"E01"
    assert relayed.ask(b"m800fffc,8") == b"00000000"


def test_attaching_survives_a_loop_and_names_a_crash(program, folder, address):
    require_program("gdb-multiarch", "gdb-multiarch")
    write_rpcs3_files(program, folder, address, room=200_000)
    function = program.function("f")
    with running_double(folder), load(program, "rpcs3", attach=address, seconds=2) as machine:
        outcomes = [machine.call(function, how, bytes(100_000)) for how in (0, 1, 0, 2)]
        assert [each.value or each.stop for each in outcomes] == [7, "timeout", 7, "fault"]
        with pytest.raises(Unavailable, match="beyond use; start it again"):
            machine.call(function, 0)


def test_attaching_to_another_program_or_to_nothing_is_refused(double, folder, monkeypatch):
    monkeypatch.setattr(_rpcs3, "_SECONDS_TO_LISTEN", 0)
    require_program("gdb-multiarch", "gdb-multiarch")
    other = build("int f(void) { return 1; }", "f")
    with pytest.raises(UsageError, match="runs another program"):
        load(other, "rpcs3", attach=str(folder / "stub"))
    with pytest.raises(Unavailable, match="no gdb stub answers"):
        load(other, "rpcs3", attach=str(folder / "nothing"))


def test_a_binary_that_gives_up_is_quoted(program, tmp_path):
    require_program("gdb-multiarch", "gdb-multiarch")
    (binary := tmp_path / "rpcs3").write_text("#!/bin/sh\necho Firmware is missing >&2\n")
    with pytest.raises(UsageError, match="no such executable"):
        load(program, "rpcs3", rpcs3=binary)
    binary.chmod(0o755)
    with pytest.raises(Unavailable, match=r"opened no gdb stub.*Firmware is missing"):
        load(program, "rpcs3", rpcs3=binary, sandbox=Sandbox(level="none"))


@pytest.fixture
def started(program):
    require_program("gdb-multiarch", "gdb-multiarch")

    def started(*habits, program=program, seconds=20):
        rpcs3 = (not habits and REAL_RPCS3) or installed_double(*habits)
        return load(program, "rpcs3", rpcs3=rpcs3, seconds=seconds)

    return started


@pytest.mark.parametrize("habit", ["early", "loading"])
def test_a_stub_that_is_reached_during_start_up_loses_no_call(program, started, habit):
    with started(habit) as machine:
        assert machine.call(program.function("f"), 0).value == 7


def test_a_refusal_that_comes_after_the_stub_listens_is_quoted(started, monkeypatch):
    write = _rpcs3._write_files

    def needing_firmware(image, folder, address):
        write(image, folder, address)
        config = folder / "config.yml"
        config.write_text(config.read_text().replace('"liblv2.sprx:hle",', ""))

    monkeypatch.setattr(_rpcs3, "_write_files", needing_firmware)
    with pytest.raises(Unavailable, match="Firmware is missing"):
        started()


def test_a_guest_that_never_gets_a_thread_is_unavailable(started, monkeypatch):
    monkeypatch.setattr(_rpcs3, "_SECONDS_TO_LOAD", 0.2)
    with pytest.raises(Unavailable, match="shows no thread"):
        started("stuck")


@pytest.mark.parametrize(
    ("how", "cause"), [(3, "has ended"), (4, "Invalid syscall number"), (5, "Narrowing error")]
)
def test_every_end_of_the_thread_is_a_fault_and_the_next_call_works(program, started, how, cause):
    with started() as machine:
        outcomes = list(machine.call_each(program.function("f"), [[0], [how], [0]]))
    assert [each.value or each.stop for each in outcomes] == [7, "fault", 7]
    assert cause in outcomes[1].detail


def test_a_call_that_sleeps_in_the_system_does_not_hold_up_the_next(started):
    sleeper = build(SLEEPER, "f")
    with started(program=sleeper, seconds=2) as machine:
        outcomes = machine.call_each(sleeper.function("f"), [[0], [1000], [0]])
        assert [each.value or each.stop for each in outcomes] == [7, "timeout", 7]


def test_a_stop_after_the_last_call_is_no_further_outcome(program, started, monkeypatch):
    with started() as machine:
        watch = machine._watch
        monkeypatch.setattr(machine, "_watch", lambda *a: watch(*a) and (Outcome("timeout"), False))
        outcomes = machine.call_each(program.function("f"), [[0]] * 2)
        assert [each.stop for each in outcomes] == ["returned"] * 2


def test_attaching_waits_for_the_stub_and_takes_localhost(program, folder, address):
    require_program("gdb-multiarch", "gdb-multiarch")
    named = address.replace("127.0.0.1", "localhost")
    write_rpcs3_files(program, folder, named)
    with running_double(folder, "slow"), load(program, "rpcs3", attach=named) as machine:
        assert machine.call(program.function("f"), 0).value == 7
    with pytest.raises(UsageError, match="numeric IPv4 address"):
        write_rpcs3_files(program, folder, "[::1]:2345")
