"""Holding any TAR against a manifest, with no task folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from degenbench import UsageError, Verdict
from degenbench.kit import Findings, Mismatch, StrPath, Submission, read_model
from degenbench_kits.nntp.check import archive
from degenbench_kits.nntp.shared.files import Manifest


def check_archive(tar: StrPath, manifest: StrPath | Mapping[str, object]) -> Verdict:
    """Hold any TAR against a manifest, given as a JSON file or as its contents."""
    try:
        if isinstance(manifest, Mapping):
            wanted = Manifest.model_validate(manifest)
        else:
            wanted = read_model(manifest, Manifest)
    except ValidationError as error:
        raise UsageError(f"cannot use the manifest: {error}") from error
    in_order = tuple(sorted(wanted.parts, key=lambda part: part.number))
    wanted = wanted.model_copy(update={"parts": in_order})
    findings, path = Findings(checks=archive.CHECKS), Path(os.path.realpath(tar))
    try:
        with Submission(path.parent).open(path.name) as opened:
            findings.progress = archive.check_contents(
                findings, archive.measure(opened, wanted), wanted
            )
    except Mismatch as error:
        findings.fail("archive", "a readable file", error)
        findings.skip_rest("there is no archive to read")
    return findings.verdict()
