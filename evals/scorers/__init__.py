"""Scorers. A subclass of `Scorer` with a `type` is all it takes to add one, to files, the API and forms alike."""

from evals.scorers.base import Score, Scorer, ScorerError, Skip, Subject

__all__ = ["Score", "Scorer", "ScorerError", "Skip", "Subject"]
