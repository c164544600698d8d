"""The replacement server: the programs and the configuration, and empty volumes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from degenbench.kit import LiveWorld, Site
from degenbench_kits.service.shared import machine, state
from degenbench_kits.service.shared.files import (
    SETTINGS,
    STATE,
    TRUTH,
    WIKI_SETTINGS,
    Truth,
    packaged,
)
from degenbench_kits.service.shared.state import Member


@contextmanager
def server(site: Site) -> Iterator[LiveWorld]:
    """Nothing runs until the solver starts it."""
    truth = site.task.read_model(TRUTH, Truth)
    major, has_wiki = truth.postgres, truth.wiki is not None
    machine.require_programs(major, wiki=has_wiki)
    settings = (*SETTINGS, *[WIKI_SETTINGS] * has_wiki)
    untouched = {
        **{name: Member(0o700, None) for name in state.KEPT},
        **{path: Member(0o644, (site.task.public / path).read_bytes()) for path in settings},
    }
    state.lay_out(untouched | dict.fromkeys(("log", "run"), Member(0o755, None)), site.work)
    _install_programs(site.work / "bin")
    if has_wiki:
        install_wiki(site.work / "bin")
    with machine.service_sandbox(site.work, major, site.sandbox, site.hide) as sandbox:

        def capture(folder: Path) -> None:
            # The files of a running database are no consistent copy.
            machine.stop_database(sandbox, site.work, major, "fast")
            if os.path.lexists(folder / STATE):
                (folder / STATE).rename(folder / f"{STATE}.{os.urandom(8).hex()}")
            if (found := state.take(site.work)) != untouched:
                with (folder / STATE).open("xb") as file:
                    state.pack(found, file)

        yield LiveWorld(exec=sandbox.exec, capture=capture)


def install_wiki(folder: Path) -> None:
    """Write what PHP and MediaWiki need beside `etc/wiki.conf`."""
    for name in ("LocalSettings.php", "php-fpm.conf"):
        (folder / name).write_text(packaged(f"world/programs/{name}"), encoding="utf-8")


def _install_programs(folder: Path) -> None:
    folder.mkdir()
    for source, name in {"stack.py": "stack", "application.py": "application.py"}.items():
        text = f"#!{machine.PYTHON} -I\n" + packaged(f"world/programs/{source}")
        (folder / name).write_text(text, encoding="utf-8")
        (folder / name).chmod(0o755)
