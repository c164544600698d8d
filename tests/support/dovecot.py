"""A Dovecot on loopback, which serves a copy of a Maildir or a folder of mboxes."""

import grp
import os
import pwd
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from imapclient import IMAPClient

from degenbench.kit import scratch_folder
from support.machine import require_program, reserved_port, wait_until

PASSWORD = 'open "sesame"'

# Dovecot 2.4 has renamed these.
_BEFORE_2_4 = """
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
mail_location = {kind}:~/mail
passdb {{
  driver = passwd-file
  args = {root}/users
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/home
}}
"""
_SINCE_2_4 = """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
ssl_server_cert_file = {root}/cert.pem
ssl_server_key_file = {root}/key.pem
mail_driver = {kind}
mail_path = ~/mail
passdb passwd-file {{
  passwd_file_path = {root}/users
}}
userdb static {{
  fields {{
    uid = {uid}
    gid = {gid}
    home = {root}/home
  }}
}}
"""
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
    with scratch_folder() as root, reserved_port() as port, reserved_port() as plain_port:
        root.chmod(0o755)
        server = Dovecot(root / "home/mail", root / "cert.pem", port, plain_port)
        shutil.copytree(mail, server.mail)
        for path in (root / "home", *(root / "home").rglob("*")):
            os.chown(path, owner.pw_uid, owner.pw_gid if is_root else -1)
        (root / "users").write_text(f"reader:{{PLAIN}}{PASSWORD}\n")
        (root / "users").chmod(0o644)
        _certify(root)
        is_old = subprocess.check_output([program, "--version"]).startswith(b"2.3.")
        settings = ((_BEFORE_2_4 if is_old else _SINCE_2_4) + _CONFIGURATION).format(
            root=root,
            internal="dovecot" if is_root else owner.pw_name,
            group="dovecot" if is_root else grp.getgrgid(owner.pw_gid).gr_name,
            login="dovenull" if is_root else owner.pw_name,
            kind=kind,
            uid=owner.pw_uid,
            gid=owner.pw_gid,
            port=port,
            plain_port=plain_port,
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


def _certify(root):
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    command = [require_program("openssl", "openssl"), *options.split()]
    subprocess.run(command, cwd=root, check=True, capture_output=True)
