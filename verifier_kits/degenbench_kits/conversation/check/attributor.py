"""An automatic guess at who wrote a text, from its character n-grams. It is no rater."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec

from degenbench.kit import Need
from degenbench_kits.conversation.shared.files import Candidate

NAME = "automatic: character n-grams"
CURE = Need.module("sklearn", "conversation").cure

_FEWEST_WORDS = 20
_LEAST_LEAD = 0.05


def is_installed() -> bool:
    """Whether scikit-learn is there, without loading it."""
    return find_spec("sklearn") is not None


def attribute(messages: Sequence[str], candidates: tuple[Candidate, ...]) -> int | None:
    """The candidate most like the masked `messages`, or None if they are few or none stands out."""
    if sum(len(text.split()) for text in messages) < _FEWEST_WORDS:
        return None
    likeness = _fit(candidates)(tuple(messages))
    second, best = sorted(likeness)[-2:]
    return likeness.index(best) if best - second >= _LEAST_LEAD else None


@lru_cache(maxsize=16)
def _fit(candidates: tuple[Candidate, ...]) -> Callable[[tuple[str, ...]], list[float]]:
    """Cosine similarity to what sets each candidate apart from the mean of them all."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), lowercase=False)
    profiles = vectorizer.fit_transform([_joined(each.messages) for each in candidates]).toarray()
    directions = normalize(profiles - profiles.mean(axis=0))

    @lru_cache(maxsize=16)
    def likeness(messages: tuple[str, ...]) -> list[float]:
        vector = vectorizer.transform([_joined(messages)]).toarray()[0] - profiles.mean(axis=0)
        return list(map(float, (directions * normalize([vector])).sum(axis=1)))

    return likeness


def _joined(messages: Sequence[str]) -> str:
    """Mark where each message begins and ends, which is where greetings and sign-offs stand."""
    return "".join(f"\x02{text.strip()}\x03" for text in messages)
