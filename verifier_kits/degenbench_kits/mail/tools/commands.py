"""`degenbench mail check`."""

import getpass
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import UsageError
from degenbench.kit import (
    Output,
    decode_text,
    progress_bar,
    read_file,
    require_readable,
    tidy,
    verdict_text,
)
from degenbench_kits.mail.tools.own_files import check_imap, check_maildir

_PASSWORD_VARIABLE = "DEGENBENCH_IMAP_PASSWORD"


def check(
    mbox: Annotated[Path, Argument(metavar="MBOX", help="An mbox file, or a folder of them.")],
    target: Annotated[
        str, Argument(metavar="MAILDIR", help="A Maildir, or imaps://USER@HOST:PORT/FOLDER.")
    ],
    *,
    dialect: Annotated[
        str | None, Option(metavar="D", help="That of the mbox, as for migrate; else detected.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="CHECK", help="Leave a check out, such as flags.")
    ] = None,
    password_file: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"For IMAP; else ${_PASSWORD_VARIABLE} or a prompt."),
    ] = None,
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="For IMAP: the certificates to trust.")
    ] = None,
) -> Output:
    """Check that a Maildir or an IMAP account holds all that an mbox does. Changes nothing."""
    if re.match(r"[A-Za-z]+://", target):
        from degenbench_kits.mail.tools.imap import Account

        password = _password(password_file, Account.at(target).user)
        run = partial(check_imap, mbox, target, password=password, ca_file=ca_file)
    elif password_file or ca_file:
        raise UsageError("--password-file and --ca-file are for a target that starts with imaps://")
    else:
        run = partial(check_maildir, mbox, Path(target))
    with progress_bar("Checking") as advance:
        verdict = require_readable(run(dialect=dialect, ignore=ignore or (), progress=advance))
    ignored = [f"ignored: {', '.join(verdict.waived)}"] if verdict.waived else []
    checks = verdict_text(verdict.model_copy(update={"reason": ""}))
    text = "\n".join([*map(tidy, verdict.reason.split("\n")), *ignored, checks])
    return Output.of_verdict(verdict, text)


def _password(file: Path | None, user: str) -> str:
    if file:
        try:
            return decode_text(read_file(file, most_bytes=4096)).strip("\r\n")
        except UnicodeDecodeError:
            # The decoder's own message quotes a byte of the password.
            raise UsageError(f"{file} is not UTF-8 text") from None
    if _PASSWORD_VARIABLE in os.environ:
        return os.environ[_PASSWORD_VARIABLE]
    if not sys.stdin.isatty():
        raise UsageError(f"give the password in ${_PASSWORD_VARIABLE}, or with --password-file")
    return getpass.getpass(f"Password for {user}: ")
