"""How like the user a conversation is: the verdict's measures and judgments."""

from collections.abc import Sequence

from degenbench import Judgment, Task
from degenbench.kit import Findings
from degenbench_kits.conversation.check import attributor, style
from degenbench_kits.conversation.shared import files
from degenbench_kits.conversation.shared.masking import masked
from degenbench_kits.conversation.shared.turns import Turn


def add_likeness(findings: Findings, task: Task, turns: Sequence[Turn]) -> None:
    """Add style and attribution, and say that nobody has rated the conversation."""
    truth = task.read_model(files.TRUTH, files.Truth)
    profile = task.read_model(files.PROFILE, files.Profile)
    user, names = profile.user.name, {each.email: each.name for each in profile.colleagues}
    history = task.read_model(files.HISTORY, files.History).messages
    counterpart = truth.counterpart.person.name
    to = [turn.message.addressee or profile.counterpart for turn in turns]
    parts = [
        style.take_apart(turn.message.text, user, names[address])
        for turn, address in zip(turns, to, strict=True)
    ]
    for name, share in _habits_kept(truth, turns, parts, to).items():
        findings.measure(f"style_{name}", *(share if turns else (0, 0)))
    past = tuple(message.text for message in history)
    pasted, words = style.pasted_words((each.body for each in parts), past)
    findings.measure("words_pasted", pasted, words)
    at_odds = style.contradictions(turns, parts, truth.facts, f"{user} {counterpart}")
    findings.measure("prose_contradicts", *at_odds)
    texts = [turn.message.text for turn in turns]
    lineup = task.read_model(files.LINEUP, files.Lineup)
    _attribute(findings, lineup, texts, is_pasted=2 * pasted > words)
    note = "degenbench conversation packets prepares a run for raters"
    findings.judge(Judgment(name="rating", value=None, rater="nobody", note=note))


def _habits_kept(
    truth: files.Truth, turns: Sequence[Turn], parts: Sequence[style.Parts], to: Sequence[str]
) -> dict[str, style.Share]:
    """Each addressee has a thread of their own, and the user's habits towards them."""
    overall = style.habits_kept(truth.habits, parts, style.refusals_in(turns))
    threads = [
        style.habits_kept(
            truth.habits_towards(address),
            [each for each, whom in zip(parts, to, strict=True) if whom == address],
            (),
        )
        for address in set(to)
    ]
    return overall | {
        name: (sum(each[name][0] for each in threads), sum(each[name][1] for each in threads))
        for name in ("greeting", "sign_off", "casing")
    }


def _attribute(
    findings: Findings, lineup: files.Lineup, texts: Sequence[str], *, is_pasted: bool
) -> None:
    def judge(name: str, value: float | None, note: str = "") -> None:
        findings.judge(Judgment(name=name, value=value, rater=attributor.NAME, note=note))

    if not texts:
        judge("attribution", None, "the solver wrote nothing")
    elif is_pasted:
        judge("attribution", None, "most of the text is pasted from the history")
    elif not attributor.is_installed():
        judge("attribution", None, f"scikit-learn is missing; to get it: {attributor.CURE}")
    else:
        pick = attributor.attribute(masked(texts, lineup.clues), lineup.candidates)
        if pick is None:
            judge("attribution", None, "abstained: too little text, or no candidate stands out")
        else:
            judge("attribution", float(pick == lineup.user))
        judge("attribution_abstained", float(pick is None))
        judge("attribution_chance", 1 / len(lineup.candidates))
