"""INN's reader daemon on loopback, from a configuration of its own in a temporary folder."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from grp import getgrgid

from degenbench.kit import scratch_folder
from support.machine import ROOT, require, require_program, reserved_port, wait_until

GROUP = "alt.binaries.station-data"
FOLDERS = ("etc", "db", "run", "log", "tmp", "spool/articles", "spool/overview")


def unpacked():
    """INN's programs and libraries."""
    require_program("dpkg-deb", "dpkg")
    ended = subprocess.run([ROOT / "tools/unpack-inn"], capture_output=True, text=True)
    require(ended.returncode == 0, f"INN: tools/unpack-inn says {ended.stderr}")
    require_program("openssl", "openssl")
    return ROOT / "build/inn/usr/lib/news"


@contextmanager
def installed(account, identity):
    """Yields INN's home, a function that runs one of its programs, and its options for `Popen`."""
    owner = pwd.getpwnam("news") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with scratch_folder() as home:
        # Its own account may be unable to reach the checkout.
        shutil.copytree(unpacked(), home / "inn", symlinks=True)
        _configure(home, owner, account, identity)
        options = {"env": {"INNCONF": f"{home}/etc/inn.conf", "LD_LIBRARY_PATH": f"{home}/inn"}}
        if os.geteuid() == 0:
            options |= {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
            subprocess.run(["chown", "-hR", f"{owner.pw_uid}:{owner.pw_gid}", home], check=True)

        def run(name, *arguments, **more):
            ended = subprocess.run(
                [home / "inn/bin" / name, *arguments], capture_output=True, **options, **more
            )
            assert ended.returncode == 0, ended.stdout + ended.stderr
            return ended.stdout

        yield home, run, options


@contextmanager
def inn(articles, account, identity):
    """Serve articles, given as they go over the wire, to a task's account. Yields the URL.

    An empty article leaves its number out.
    """
    with installed(account, identity) as (home, run, options), reserved_port() as port:
        for number, wire in enumerate(articles, start=1):
            if not wire:
                continue
            text = wire.replace(b"\r\n", b"\n").replace(b"\n.", b"\n")
            run("sm", "-s", input=f"Xref: inn.demo.invalid {GROUP}:{number}\n".encode() + text)
        run("makehistory", "-O", "-s", "1000")
        run("makedbz", "-i", "-o", "-s", "1000")
        is_implicit = account["tls"] == "implicit"
        command = [home / "inn/bin/nnrpd", "-D", "-f", "-n", "-4", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen(command + ["-S"] * is_implicit, process_group=0, **options) as daemon:
            try:
                wait_until(lambda: daemon.poll() is not None or _is_listening(port))
                assert daemon.poll() is None
                yield f"nntp{'s' * is_implicit}://127.0.0.1:{port}"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(daemon.pid, signal.SIGKILL)


def _configure(home, owner, account, identity):
    for folder in FOLDERS:
        (home / folder).mkdir(parents=True)
    settings = {
        "domain": "demo.invalid",
        "pathhost": "inn.demo.invalid",
        "mta": '"/bin/false %s"',
        "mailcmd": "/bin/false",
        "hismethod": "hisv6",
        "ovmethod": "tradindexed",
        "runasuser": owner.pw_name,
        "runasgroup": getgrgid(owner.pw_gid).gr_name,
        "nnrpdloadlimit": 0,
        "pathnews": home,
        "pathbin": home / "inn/bin",
        "pathtmp": home / "tmp",
    }
    who = "default: reader"
    texts = {"db/active": f"{GROUP} 0000009999 0000000001 y\n", "db/history": ""}
    if account["tls"] != "none":
        settings |= dict.fromkeys(("tlscertfile", "tlskeyfile"), home / "etc/identity.pem")
        texts["etc/identity.pem"] = identity.read_text()
    if account["username"]:
        hashing = ["openssl", "passwd", "-6", "-stdin"]
        hashed = subprocess.check_output(hashing, input=account["password"], text=True)
        texts["etc/passwords"] = f"{account['username']}:{hashed}"
        who = f'auth: "{home}/inn/bin/auth/passwd/ckpasswd -f {home}/etc/passwords"'
    if account["tls"] != "none":
        who += "\nrequire_encryption: true"
    texts |= {
        "etc/inn.conf": "".join(f"{key}: {value}\n" for key, value in settings.items()),
        "etc/storage.conf": "method tradspool {\nnewsgroups: *\nclass: 0\n}\n",
        "etc/readers.conf": f'auth "a" {{\nhosts: "127.0.0.1"\n{who}\n}}\n'
        'access "a" {\nusers: "reader*"\nnewsgroups: "*"\naccess: RA\n}\n',
    }
    for name, text in texts.items():
        (home / name).write_text(text)
        (home / name).chmod(0o600)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
