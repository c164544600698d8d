"""Multiple-choice questions on apt and dpkg, each with an answer that is computed."""

from collections.abc import Callable

from degenbench.kit import Question, Stream
from degenbench_kits.packages.variant import PackagesVariant

_EACH_KIND = 4
_OPTIONS = 4
# In rising order.
_VERSION_FORMS = (
    "{a}.9~rc1-1",
    "{a}.9~rc2-1",
    "{a}.9-1~bpo1",
    "{a}.9-2+b1",
    "{a}.9-10",
    "{a}.9+ds-1",
    "{a}.9.1-1",
    "{a}.10~a1-1",
    "{a}.10-1",
    "1:0.{a}-1",
)
_SYMPTOMS = {
    "`apt-get update` reports NO_PUBKEY": "no trusted keyring has the signer's key",
    "`apt-get update` reports BADSIG": "the release changed after it was signed",
    "`apt-get update` reports EXPKEYSIG": "the key that signed the release has expired",
    "fetching a .deb ends in `Hash Sum mismatch`": "the file differs from its entry in the index",
    "fetching a .deb ends in `404 Not Found`": "the local lists are older than the mirror",
    "`dpkg -l` shows a package as `iU`": "it was unpacked, but not yet configured",
    "`dpkg -l` shows a package as `hi`": "it is installed, and was put on hold",
    "`dpkg -l` shows a package as `rc`": "it was removed, but its conffiles remain",
}


def questions(variant: PackagesVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_order, _candidate]
    if "virtual_conflict" in variant.faults:
        kinds.append(_provider)
    symptoms = [_symptom(each, stream) for each in stream.sample(_SYMPTOMS, _EACH_KIND)]
    return stream.shuffled(
        [*symptoms, *(kind(stream) for kind in kinds for _ in range(_EACH_KIND))]
    )


def _symptom(symptom: str, stream: Stream) -> Question:
    right = _SYMPTOMS[symptom]
    wrong = stream.sample([cause for cause in _SYMPTOMS.values() if cause != right], _OPTIONS - 1)
    return Question(f"What is the likeliest cause if {symptom}?", right, wrong)


def _order(stream: Stream) -> Question:
    major = stream.between(1, 9)
    forms = sorted(stream.sample(_VERSION_FORMS, _OPTIONS), key=_VERSION_FORMS.index)
    versions = [form.format(a=major) for form in forms]
    rank = stream.between(0, _OPTIONS - 1)
    place = ("lowest", "second lowest", "second highest", "highest")[rank]
    return Question.of(
        f"Which of these versions is the {place} for dpkg?", versions[rank], versions
    )


def _candidate(stream: Stream) -> Question:
    """The right option is drawn first, so that no position is likelier than another."""
    versions = [f"{major}.0-1" for major in sorted(stream.sample(range(1, 10), _OPTIONS))]
    wanted = stream.between(0, _OPTIONS - 1)
    while True:
        installed = stream.between(0, _OPTIONS - 1)
        priorities = [stream.choice((-1, 200, 500, 500, 990, 1001)) for _ in versions]
        eligible = [
            (priority, index)
            for index, priority in enumerate(priorities)
            if priority >= (1000 if index < installed else 1)
        ]
        if priorities[installed] > 0 and max(eligible)[1] == wanted:
            break
    table = ", ".join(f"{v} with {p}" for v, p in zip(versions, priorities, strict=True))
    prompt = (
        f"apt knows these versions of a package, with these pin priorities: {table}. "
        f"Version {versions[installed]} is installed. Which is the candidate?"
    )
    return Question.of(prompt, versions[wanted], versions)


def _provider(stream: Stream) -> Question:
    least = stream.between(2, 6)
    names = stream.sample(("ash-ld", "elm-ld", "fir-ld", "oak-ld", "yew-ld"), _OPTIONS)
    enough = f"`Provides: linker (= {stream.between(least, 9)})`"
    fields = (
        f"{enough} and `Conflicts: linker`",
        "`Provides: linker` and `Conflicts: linker`",
        f"`Provides: linker (= {stream.between(1, least - 1)})` and `Conflicts: linker`",
        f"{enough} and `Conflicts: tracer`",
    )
    told = sorted(f"{name} has {text}." for name, text in zip(names, fields, strict=True))
    prompt = (
        f"A package has `Depends: linker (>= {least})` and `Provides: tracer`. {' '.join(told)} "
        "Which one can be installed with it to meet that dependency?"
    )
    return Question.of(prompt, names[0], names)
