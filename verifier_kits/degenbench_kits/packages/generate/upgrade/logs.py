"""apt's logs of two nightly upgrades: one that ended well, and the interrupted one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from degenbench_kits.packages.shared.stanzas import stanza

DISPLACED = """
Configuration file '/{}'
 ==> Modified (by you or by a script) since installation.
 ==> Package distributor has shipped an updated version.
 ==> Using new file as you requested."""
"""What dpkg says when it sets an edited conffile aside."""

_COMMAND = "apt-get -y -o Dpkg::Options::=--force-confnew upgrade"


@dataclass
class Run:
    """One call of apt."""

    day: str
    has_ended: bool
    upgrades: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The versions before and after, by slot."""
    said: dict[str, list[str]] = field(default_factory=dict)
    """What was printed while each package was configured, in the order of that."""

    def history(self) -> str:
        """Its paragraph in `history.log`."""
        upgrades = (f"{slot} ({a}, {b})" for slot, (a, b) in sorted(self.upgrades.items()))
        fields = {
            "Start-Date": f"{self.day}  03:10:07",
            "Commandline": _COMMAND,
            "Upgrade": ", ".join(upgrades),
        }
        return stanza(fields | ({"End-Date": f"{self.day}  03:10:41"} if self.has_ended else {}))

    def terminal(self) -> str:
        """Its part of `term.log`."""
        lines = [f"Log started: {self.day}  03:10:07"]
        for slot, (old, new) in sorted(self.upgrades.items()):
            lines.append(f"Unpacking {slot.partition(':')[0]} ({new}) over ({old}) ...")
        for slot, said in self.said.items():
            lines += [f"Setting up {slot.partition(':')[0]} ({self.upgrades[slot][1]}) ...", *said]
        lines += [f"Log ended: {self.day}  03:10:41"] * self.has_ended
        return "".join(f"{line}\n" for line in lines)


def log_files(*runs: Run) -> Mapping[str, str]:
    """The text of both logs, by path."""
    return {
        "var/log/apt/history.log": "\n".join(run.history() for run in runs),
        "var/log/apt/term.log": "\n".join(run.terminal() for run in runs),
    }
