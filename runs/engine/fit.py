"""How well a text suits each agent, by the words that they share."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from teams.spec import AgentSpec

SHORTEST_PART = 4
LONGEST_WORD = 24

_UNSPACED = r"\p{Han}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Hiragana is left out: between the other scripts it is nearly always grammar.
_WORDS = regex.compile(
    rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}\p{{Hiragana}}]]+(?:\+\+|#)?)", regex.VERSION1
)
_STOP_WORDS = frozenset(
    regex.findall(
        r"\w+",
        """about also each from have into more must should that their them then they this when will with your
        all am an and any are as at be but by can did do for get had has he her him his how if in is it its let ll
        may me my new no nor not now of off on one or our out own per re she so the to too two up us use ve via was
        we who why yet you""",
    )
)


class Vocabulary(NamedTuple):
    """`parts` holds all that a keyword can be found as: "test" is in "testing", but "api" is not in "rapid"."""

    keywords: frozenset[str]
    parts: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Vocabulary":
        keywords = frozenset(_words(text)) - _STOP_WORDS
        return cls(keywords, keywords.union(*map(_parts, keywords)))

    def found_in(self, other: "Vocabulary") -> frozenset[str]:
        return self.keywords & other.parts


class _Profile(NamedTuple):
    about: Vocabulary
    about_and_model: Vocabulary
    capabilities: Vocabulary

    def general_hits(self, task: Vocabulary) -> list[str]:
        return [*task.found_in(self.about), *self.about_and_model.found_in(task)]

    def capability_hits(self, task: Vocabulary) -> list[str]:
        return [*task.found_in(self.capabilities), *self.capabilities.found_in(task)]

    def score(self, task: Vocabulary) -> float:
        general = len(self.general_hits(task))
        return len(self.capability_hits(task)) + general / (general + 1)


class Fit:
    """Each hit on a declared capability counts 1, which all other shared words together never reach."""

    def __init__(self, agents: Sequence[AgentSpec]) -> None:
        self._profiles = {agent.name: _profile(agent) for agent in agents}

    def scores(self, text: str, names: Iterable[str]) -> dict[str, float]:
        task = Vocabulary.of(text)
        return {name: self._profiles[name].score(task) for name in names}

    def shared_words(self, text: str, name: str) -> list[str]:
        """The words behind a score, those that match a capability first."""
        task, profile = Vocabulary.of(text), self._profiles[name]
        return list(dict.fromkeys(sorted(profile.capability_hits(task)) + sorted(profile.general_hits(task))))


def _profile(agent: AgentSpec) -> _Profile:
    about = f"{agent.name} {agent.description} {agent.system_prompt}"
    return _Profile(*map(Vocabulary.of, (about, f"{about} {agent.model or ''}", " ".join(agent.capabilities))))


def _words(text: str) -> Iterator[str]:
    for unspaced, word in _WORDS.findall(unicodedata.normalize("NFKC", text).casefold()):
        # Without spaces or a dictionary, pairs of characters stand in for words.
        yield from (unspaced[start : start + 2] for start in range(len(unspaced) - 1))
        if len(word) >= (SHORTEST_PART if word.isdigit() else 2):
            yield word


@lru_cache(maxsize=4096)
def _parts(word: str) -> tuple[str, ...]:
    if len(word) > LONGEST_WORD:
        return ()
    return tuple(word[start:stop] for start in range(len(word)) for stop in range(start + SHORTEST_PART, len(word) + 1))
