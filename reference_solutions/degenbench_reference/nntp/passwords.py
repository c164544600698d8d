"""Finding a server's password anywhere but on the command line."""

import getpass
import netrc
import os
import sys
from dataclasses import replace
from pathlib import Path

from degenbench import UsageError
from degenbench_reference.nntp.server import Server


def with_password(server: Server, position: int, file: Path | None) -> Server:
    """From the variable for this position, from a netrc file, or from the terminal."""
    variable = f"DEGENBENCH_PASSWORD_{position}"
    host, user, password = server.address[0], server.user, os.environ.get(variable)
    # A `default` entry is left alone: it would go to whichever server is named.
    login, _, stored = _machines(file).get(host, ("", "", "")) if file else ("", "", "")
    if login and user in (None, login):
        user, password = login, password or stored
    if user and not password:
        if not sys.stdin.isatty():
            raise UsageError(f"no password for {user} on {host}; set {variable}, or pass --netrc")
        password = getpass.getpass(f"Password for {user} on {host}: ")
    return replace(server, username=user, password=password or None)


def _machines(file: Path) -> dict[str, tuple[str, str | None, str | None]]:
    try:
        return {host.lower(): entry for host, entry in netrc.netrc(file).hosts.items()}
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except (netrc.NetrcParseError, UnicodeError):
        # The parser's own message quotes the word that it stopped at, which may be a password.
        raise UsageError(
            f"{file} is not a netrc file: save it as UTF-8 without a BOM, with lines such as "
            "`machine HOST login USER password SECRET`"
        ) from None
