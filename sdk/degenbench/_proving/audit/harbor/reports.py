"""An audit as a page and as JUnit XML."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from degenbench._base.templates import read_template
from degenbench._proving.audit.harbor.probing.probe import SEVERITIES
from degenbench._proving.audit.harbor.result import SetAudit, TaskFinding
from degenbench._proving.junit import is_junit_of, junit_text

_NAME = "degenbench audit"


def as_page(audit: SetAudit) -> str:
    """One file that needs no script and no network."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    template = environment.from_string(read_template(__package__, "page.html"))
    return template.render(audit=audit, severities=SEVERITIES)


def as_junit(audit: SetAudit) -> str:
    """A test case for each task. One that could not be audited is an error, unless accepted."""
    root = Element("testsuites", name=_NAME)
    suite = SubElement(root, "testsuite", name="audit")
    for task in audit.tasks:
        case = SubElement(suite, "testcase", classname="degenbench.audit", name=task.name)
        case.set("time", str(task.seconds))
        if failing := [each for each in task.findings if each.fails(audit.fail_on)]:
            failure = SubElement(case, "failure", message=failing[0].summary, type=failing[0].kind)
            failure.text = "\n".join(map(_described, failing))
        elif task.reason:
            SubElement(case, "skipped" if task.accepted else "error", message=task.reason)
        if others := [each for each in task.findings if each not in failing]:
            SubElement(case, "system-out").text = "\n".join(map(_described, others))
    return junit_text(root)


def is_our_junit(path: Path) -> bool:
    """Whether an earlier audit wrote this file, so that the next may replace it."""
    return is_junit_of(_NAME, path)


def _described(finding: TaskFinding) -> str:
    trials = (f"  {each.change}: {each.outcome}" for each in finding.evidence)
    return "\n".join([finding.headline(), *trials, f"  {finding.command}"])
