"""The case is built backwards: what a step needs is packed into what the one before delivers."""

import hashlib
import os
import shutil
from pathlib import Path

import degenbench
from degenbench import Task
from degenbench.kit import Draft, Generated, Step, StepDraft, Stream, fill_template, write_json
from degenbench_chains.salvage.generate import letters
from degenbench_chains.salvage.generate.archive import pack
from degenbench_chains.salvage.generate.disk import damage_disk
from degenbench_chains.salvage.generate.mail import keep_mail
from degenbench_chains.salvage.generate.posting import post
from degenbench_chains.salvage.generate.service import lose_service
from degenbench_chains.salvage.generate.stage import PLAN, Files, Stage, below
from degenbench_chains.salvage.shared import (
    DELIVERIES,
    FAMILIES,
    NESTED,
    POSTING,
    RECENT,
    TRUTH,
    Posting,
    Truth,
    due_messages,
    nested_task,
    step_named,
)
from degenbench_chains.salvage.variant import SalvageVariant

_TEXTS = {"supplement": "fetch", "merge": "migrate"}
"""The steps that share the text of another."""
_COLLECTION = "old-mail"


def draw_steps(variant: SalvageVariant, stream: Stream) -> list[str]:
    """The second posting's NZB is in the first, so it may be fetched before the mail is moved."""
    repair = ["repair"] * stream.chance(variant.repair)
    mail = ["migrate"]
    if stream.chance(variant.supplement):
        mail = [*stream.shuffled(["migrate", "supplement"]), "merge"]
    return ["recover", "fetch", *repair, "unpack", *mail, "restore"]


def generate(draft: Draft[SalvageVariant]) -> Generated:
    """Write each step's input, hidden data, text and right output."""
    variant, fork, steps = draft.variant, draft.stream.fork, {s.name: s for s in draft.steps}
    story, stages = fork("story"), dict[str, Stage]()
    staff, undoes = letters.draw_staff(story), story.chance(0.5)
    stages["restore"], pepper = lose_service(
        steps["restore"], variant.service, staff[0], fork("service"), undoes_deletion=undoes
    )
    truth = Truth(
        nzb="",
        undoes_deletion=undoes,
        pepper=pepper,
        false_pepper=story.token(len(pepper)),
        has_handover=story.chance(variant.handover),
        has_supplement="supplement" in steps,
    )
    mboxes = _write_letters(truth, staff, story.between(*variant.reversals), fork("letters"))
    of_mail, (first, *later) = keep_mail(
        steps["migrate"], variant.mail, mboxes, fork("mail"), has_supplement=truth.has_supplement
    )
    contents = below(_COLLECTION, first)
    for collection in later:
        of_supplement, contents["supplement.nzb"] = post(
            steps["supplement"], None, variant.nntp, below(_COLLECTION, collection), fork("second")
        )
        stages |= of_supplement
    source = DELIVERIES["repair" if "repair" in steps else "fetch"]
    stages["unpack"], packed = pack(
        steps["unpack"], variant.archive, contents, source, fork("pack")
    )
    of_post, nzb = post(steps["fetch"], steps.get("repair"), variant.nntp, packed, fork("post"))
    copies = story.between(*variant.copies)
    stages["recover"] = damage_disk(steps["recover"], variant.disk, nzb, copies, fork("disk"))
    digest = hashlib.sha256(nzb).hexdigest()
    write_json(draft.root / TRUTH, truth.model_copy(update={"nzb": digest}))

    stages |= of_mail | of_post
    for before, step in zip((None, *draft.steps), draft.steps, strict=False):
        _complete(step, stages[step.name], before)
    nested = (step.private / NESTED for step in draft.steps)
    tasks = [degenbench.load(folder) for folder in nested if folder.exists()]
    return Generated(tools={name: it for task in tasks for name, it in task.tools.items()})


def mechanisms(task: Task) -> list[str]:
    """Those of each family's task, and the turns of the story."""
    truth, found = task.read_model(TRUTH, Truth), list[str]()
    for step in task.steps:
        if step.name == "restore":
            found.append("deletion undone" if truth.undoes_deletion else "deletion kept")
            found += ["handover"] * truth.has_handover
        if (step.private / NESTED).exists():
            nested = nested_task(step)
            kit = FAMILIES[nested.family]
            found += (f"{nested.family}: {name}" for name in kit.mechanisms(nested))
    return found


def secrets(task: Task) -> dict[str, bytes]:
    """Those of the step's family, or the digest of something that it must deliver."""
    step = Step.of(task)
    if step.name == "repair":
        hole = step_named("fetch", step).read_model(POSTING, Posting).lost[0]
        return {"the hash of a lost part": bytes.fromhex(hole.sha256)}
    if step.name in ("migrate", "merge"):
        message = due_messages(step)[step.name][0]
        return {"the hash of a message": bytes.fromhex(message.contents.text)}
    nested = nested_task(step)
    return dict(FAMILIES[nested.family].secrets(nested))


def _write_letters(truth: Truth, staff: list[str], reversals: int, stream: Stream) -> Files:
    """Two mboxes. The last word on each matter is in the second."""
    threads = [
        letters.draw_deletion_thread(
            staff, reversals, stream, undoes=truth.undoes_deletion, has_handover=truth.has_handover
        ),
        letters.draw_pepper_thread(staff, truth.pepper, truth.false_pepper, stream),
    ]
    clock = letters.Clock(staff, stream)
    return {
        name: clock.mbox([letter for thread in stream.shuffled(threads) for letter in thread[age]])
        for age, name in enumerate(("Office", RECENT.rpartition("/")[2]))
    }


def _complete(step: StepDraft, stage: Stage, before: StepDraft | None) -> None:
    """A step keeps the input of the one before, so that a solver can mend what went wrong there."""
    if before:
        _link_tree(before.public, step.public)
        # The service is captured from the world, and no generator can make that.
        if step.name != "restore":
            _link_tree(before.reference, step.reference)
    stage.deliver(step.reference)
    name = f"steps/{_TEXTS.get(step.name, step.name)}.md"
    text, _, plan = fill_template("degenbench_chains.salvage", name, stage.blanks).partition(PLAN)
    step.blanks.update(text=text.strip(), plan=plan.strip(), has_earlier=bool(before))


def _link_tree(source: Path, target: Path) -> None:
    """Links keep modes, times and hard links, and take no space."""
    shutil.copytree(source, target, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
