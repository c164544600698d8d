"""Clients and decoders that others wrote, on our spools and articles."""

import hashlib
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from support.machine import require_program
from support.usenet import calm_task, held_by, read


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_nzbget_fails_over_logs_in_over_tls_and_repairs(tmp_path):
    nzbget = require_program("nzbget", "nzbget")
    require_program("par2", "par2")
    changes = {"primary_lacks": 2, "dropped": 1, "lost": 1, "logins": 2, "implicit_tls": 1}
    task = calm_task(tmp_path, encodings="yenc", catalogs="nzb", limited=2, **changes)
    settings = {
        **dict.fromkeys(["MainDir", "QueueDir", "TempDir", "NzbDir"], tmp_path / "state"),
        **dict.fromkeys(["WebDir", "ConfigTemplate", "LockFile", "ScriptDir", "InterDir"], ""),
        "DestDir": tmp_path / "out",
        "WriteLog": "none",
        "OutputMode": "log",
        "UpdateCheck": "none",
        "Unpack": "no",
        "HealthCheck": "none",
        "ArticleInterval": 0,
        "ParCheck": "force",
        "CrcCheck": "yes",
        "CertCheck": "yes",
        "CertStore": task.public / "ca.pem",
    }
    with task.serve() as world:
        for n, (name, account) in enumerate(read(task, "public/accounts.json")["spools"].items()):
            server = {
                "Host": "localhost",
                "Port": urlsplit(world.endpoints[name]).port,
                "Level": n,
                "Username": account["username"],
                "Password": account["password"],
                "Encryption": "yes" if account["tls"] == "implicit" else "no",
                "Connections": account["connections"],
                "IpVersion": "ipv4",
            }
            settings |= {f"Server{n + 1}.{key}": value for key, value in server.items()}
        options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
        command = [nzbget, "--noconfigfile", *options, task.public / "catalog.nzb"]
        said = subprocess.run(command, capture_output=True, cwd=tmp_path, timeout=120).stdout
    found = [sha256(path) for path in tmp_path.glob("out/**/station-archive.tar")]
    assert found == [read(task, "public/manifest.json")["archive"]["sha256"]], said.decode()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_nntplib_gets_through_mode_reader_starttls_and_the_login(tmp_path):
    nntplib = pytest.importorskip("nntplib", reason="optional: Python 3.13 dropped it")
    task = calm_task(tmp_path, starttls=2, logins=2, mode_reader=2, dotted=3)
    account = read(task, "public/accounts.json")["spools"]["primary"]
    with task.serve() as world:
        port = urlsplit(world.endpoints["primary"]).port
        with nntplib.NNTP("127.0.0.1", port, readermode=True) as client:
            context = ssl.create_default_context(cafile=task.public / "ca.pem")
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            client.starttls(context)
            client.login(account["username"], account["password"], usenetrc=False)
            for name, wire in held_by(task, "primary").items():
                lines = wire.replace(b"\n.", b"\n").split(b"\r\n")[:-1]
                assert client.article(name)[1].lines == lines


@pytest.mark.parametrize("encoding", ["uuencode", "multipart"])
def test_uudeview_decodes_our_articles(tmp_path, encoding):
    uudeview = require_program("uudeview", "uudeview")
    task, out = calm_task(tmp_path, encodings=encoding), tmp_path / "out"
    out.mkdir()
    held = held_by(task, "primary")
    for part in read(task, "public/manifest.json")["parts"][:3]:
        (tmp_path / "saved").write_bytes(held[part["message_id"]].replace(b"\n.", b"\n"))
        subprocess.run([uudeview, "-i", "-q", "-p", out, tmp_path / "saved"], capture_output=True)
        assert sha256(out / f"station-archive.tar.{part['number']:03}") == part["sha256"]
