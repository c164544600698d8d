"""A validation as JUnit XML: a suite for each family, and a test case for each question."""

from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from degenbench._base.messages import tidy
from degenbench._proving.junit import is_junit_of, junit_text
from degenbench._proving.validation.result import Answer, Problem, Validation

_NAME = "degenbench validate"
_MOST_LISTED = 200


def as_junit(validation: Validation) -> str:
    """What could not run is an error and never a skip, so that it cannot pass for valid."""
    root = Element("testsuites", name=_NAME)
    for family, answers in groupby(validation.answers, key=lambda answer: answer.family):
        suite = SubElement(root, "testsuite", name=family)
        problems = [problem for problem in validation.problems if problem.family == family]
        suite.extend(_case(answer, problems) for answer in answers)
    return junit_text(root)


def is_ours(path: Path) -> bool:
    """Whether an earlier validation wrote this file, so that the next may replace it."""
    return is_junit_of(_NAME, path)


def _case(answer: Answer, problems: list[Problem]) -> Element:
    case = Element("testcase", classname=f"degenbench.{answer.family}", name=answer.aspect)
    own = [problem for problem in problems if problem.aspect == answer.aspect]
    if own:
        tag = (
            "error" if {problem.kind for problem in own} <= {"error", "unavailable"} else "failure"
        )
        lines = (f"{tidy(str(each))}\n  {tidy(each.command)}" for each in own[:_MOST_LISTED])
        SubElement(case, tag, message=answer.detail, type=own[0].kind).text = "\n".join(lines)
    elif answer.holds is None:
        SubElement(case, "skipped", message=answer.detail)
    else:
        SubElement(case, "system-out").text = answer.detail
    return case
