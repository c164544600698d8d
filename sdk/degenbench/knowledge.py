"""Putting a `knowledge` task to a model, by chat or by the likelihood of each option."""

from degenbench._harnesses.knowledge import by_chat, by_likelihood

__all__ = ["by_chat", "by_likelihood"]
