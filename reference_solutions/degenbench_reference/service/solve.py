"""The task adapter: the database, the uploads and the configuration."""

import configparser
import io
import json
import re

from degenbench.kit import Job
from degenbench_reference.service.merge import merge, right_uploads
from degenbench_reference.service.recovery import recover
from degenbench_reference.service.shell import Shell

_UPLOADS = """
for archive in "$1"/*.tar.gz; do tar -xzf "$archive" -C uploads; chmod -R u+rwX uploads; done
dirname "$(find uploads -type f -print -quit)"
"""
_SOME_UPLOADS = 'from=$1; shift; tar -xzf "$from" -C uploads "$@"; chmod -R u+rwX uploads'
_LOG_IN = 'PGPASSWORD=$2 psql -Xw --username="$1" --dbname=postgres --command=SELECT'
_CATCH_UP = """
SELECT setval('{0}_id_seq', max(id)) FROM {0} HAVING max(id) > (SELECT last_value FROM {0}_id_seq);
"""


def solve(job: Job) -> None:
    """Restore the service to the moment that the instruction names."""
    told = (job.input / "instruction.md").read_text(encoding="utf-8")
    restore(job, undo_deletion="`DELETE` by hand" in told, merges="Users worked on" in told)


def restore(job: Job, *, undo_deletion: bool, merges: bool = False) -> None:
    """The checker starts the service afresh, so only the database is left running."""
    shell, facts = Shell(job), json.loads((job.input / "site.json").read_bytes())
    archives = job.input / "backups/uploads"
    job.tell("Restore the uploads and the database")
    uploads = shell.run(_UPLOADS, str(archives)).strip()
    if merges:
        for archive, members in right_uploads(archives, merge(shell, job.input)).items():
            shell.run(_SOME_UPLOADS, str(archive), *members)
    else:
        recover(shell, job.input / "backups", undo_deletion=undo_deletion)
    job.tell("Mend the settings of the application and of the proxy")
    settings = configparser.ConfigParser(interpolation=None)
    settings.read(job.input / "etc/daybook.conf", encoding="utf-8")
    settings["web"]["prefix"], settings["storage"]["uploads"] = facts["prefix"], uploads
    settings.write(text := io.StringIO())
    shell.write("etc/daybook.conf", text.getvalue())
    proxy = (job.input / "etc/nginx.conf").read_text(encoding="utf-8")
    shell.write("etc/nginx.conf", _mend_proxy(proxy, settings["web"]["socket"], facts["prefix"]))
    job.tell("Bring the sequences and the role's password up to date")
    role, password = settings["database"]["user"], settings["database"]["password"]
    repairs = [_CATCH_UP.format(table) for table in ("users", "notes", "files")]
    if not shell.attempt(_LOG_IN, role, password)[0]:
        repairs.append(f'ALTER ROLE "{role}" PASSWORD $text${password}$text$;')
    shell.sql("".join(repairs))


def _mend_proxy(text: str, socket: str, prefix: str) -> str:
    """Lead the prefix, unchanged, to the socket on which the application listens."""
    rules = {
        r"server unix:\S+;": f"server unix:{socket};",
        r"location \S+(?= \{\s*proxy_pass)": f"location {prefix}/",
        r"(proxy_pass http://\w+)\S*;": r"\1;",
        r"client_max_body_size \d+k;": "client_max_body_size 1m;",
    }
    for pattern, replacement in rules.items():
        text = re.sub(pattern, replacement, text)
    return text
