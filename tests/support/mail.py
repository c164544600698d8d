"""Small mboxes and Maildirs for tests, and a Dovecot on loopback to read them with."""

import grp
import os
import pwd
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from imapclient import IMAPClient

from degenbench.kit import scratch_folder
from support.machine import require_program, wait_until

SEPARATOR = b"From ops@example.invalid Mon Jan  1 10:00:00 2001\n"
ARRIVED = 978_343_200
PASSWORD = 'open "sesame"'

_CONFIGURATION = """
protocols = imap
listen = 127.0.0.1
base_dir = {root}/run
state_dir = {root}/run
log_path = {root}/log
default_internal_user = {internal}
default_internal_group = {group}
default_login_user = {login}
first_valid_uid = 1
auth_failure_delay = 0
ssl = required
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
mail_location = {location}
passdb {{
  driver = passwd-file
  args = {root}/users
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/home
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


def message(subject, headers=b"", body=b"Levels are steady.\n"):
    return b"Subject: %s\n%s\n%s" % (str(subject).encode(), headers, body)


def write_mbox(path, *messages, separator=SEPARATOR):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(separator + each + b"\n" for each in messages))
    return path


def write_maildir(root, files):
    for name, data in files.items():
        for place in ("cur", "new", "tmp"):
            ((root / name).parent.parent / place).mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
        os.utime(root / name, (ARRIVED, ARRIVED))
    return root


def held(folder):
    """The bytes and flags of each message in one folder, read without the code under test."""
    paths = [*folder.glob("cur/*"), *folder.glob("new/*")]
    return sorted((path.read_bytes(), path.name.partition(":2,")[2]) for path in paths)


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(p.relative_to(root)): (p.read_bytes(), p.stat().st_mtime_ns) for p in files}


@dataclass
class Dovecot:
    mail: Path
    certificate: Path
    port: int
    plain_port: int

    @property
    def url(self):
        return f"imaps://reader@127.0.0.1:{self.port}"

    def client(self):
        context = ssl.create_default_context(cafile=self.certificate)
        client = IMAPClient("127.0.0.1", self.port, ssl_context=context, timeout=60)
        client.normalise_times = False
        client.login("reader", PASSWORD)
        return client


@contextmanager
def dovecot(mail, kind="maildir"):
    """Serve a copy of a folder: even a reader makes Dovecot write to it."""
    program = require_program("dovecot", "dovecot-imapd")
    is_root = os.geteuid() == 0
    owner = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
    with scratch_folder() as root:
        root.chmod(0o755)
        server = Dovecot(root / "home/mail", root / "cert.pem", *_free_ports())
        shutil.copytree(mail, server.mail)
        for path in (root / "home", *(root / "home").rglob("*")):
            os.chown(path, owner.pw_uid, owner.pw_gid if is_root else -1)
        (root / "users").write_text(f"reader:{{PLAIN}}{PASSWORD}\n")
        (root / "users").chmod(0o644)
        _certify(root)
        settings = _CONFIGURATION.format(
            root=root,
            internal="dovecot" if is_root else owner.pw_name,
            group="dovecot" if is_root else grp.getgrgid(owner.pw_gid).gr_name,
            login="dovenull" if is_root else owner.pw_name,
            location=f"{kind}:~/mail",
            uid=owner.pw_uid,
            gid=owner.pw_gid,
            port=server.port,
            plain_port=server.plain_port,
        )
        (root / "dovecot.conf").write_text(settings)
        with subprocess.Popen([program, "-F", "-c", root / "dovecot.conf"]) as process:
            try:
                log = root / "log"
                wait_until(lambda: process.poll() or (log.exists() and log.stat().st_size))
                assert process.poll() is None
                yield server
            finally:
                process.terminate()


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def _certify(root):
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    command = [require_program("openssl", "openssl"), *options.split()]
    subprocess.run(command, cwd=root, check=True, capture_output=True)
