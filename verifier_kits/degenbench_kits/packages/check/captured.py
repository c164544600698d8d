"""Reading a submission's machine and dpkg's records in it, within limits."""

from collections.abc import Sequence

from degenbench.kit import Evidence, Mismatch
from degenbench_kits.packages.check.status import Record, is_clean, read_status
from degenbench_kits.packages.shared.files import DATABASE, INCOMPLETE, MACHINE, STATUS
from degenbench_kits.packages.shared.machine import Machine, read_machine


def captured_machine(evidence: Evidence) -> Machine:
    """Raises `Mismatch` if the capture gave up."""
    machine = read_machine(evidence.submission, MACHINE)
    if INCOMPLETE in machine.files:
        cause = machine.files[INCOMPLETE].decode(errors="replace")
        raise Mismatch(f"the machine could not be captured: {cause}")
    return machine


def captured_records(machine: Machine, most_bytes: int, most_provided: int) -> list[Record]:
    """The limits bound the time that relations take to compare."""
    if STATUS not in machine.files:
        raise Mismatch(f"{STATUS} is missing, or not a regular file")
    if len(machine.files[STATUS]) > most_bytes:
        raise Mismatch(f"{STATUS} is larger than {most_bytes:,} bytes")
    try:
        records = read_status(machine.files[STATUS])
    except ValueError as error:
        raise Mismatch(f"{STATUS} cannot be read: {error}") from error
    if sum(len(record.package.provides) for record in records) > most_provided:
        raise Mismatch(f"{STATUS} provides more names than all the vendor's packages do")
    return records


def is_finished(machine: Machine, records: Sequence[Record]) -> str:
    """No journal is left, and the records are clean."""
    journal = (path.removeprefix(f"{DATABASE}/updates/") for path in machine.files)
    if any(name.isdecimal() for name in journal):
        raise Mismatch(f"dpkg was interrupted: {DATABASE}/updates holds a journal")
    return is_clean(records)
