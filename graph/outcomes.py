"""An agent's own history, counted exactly."""

from collections.abc import Callable, Iterable, Sequence

from hindgate.core.evidence import Stored
from hindgate.core.outcomes import Episode, Scoreboard, Scoring
from hindgate.core.values import Name, Scope, parse
from hindgate.graph.agent import Agent
from hindgate.graph.compiled import parts_of
from hindgate.policies.memory import scoreboard


class _Asked(Scope):
    subject: Name


class Outcomes:
    """Records what an agent tried, and counts what worked. Episodes go in its memory, where `ask` also recalls them."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    @staticmethod
    def tag(subject: str) -> str:
        """The tag on a subject's episodes. Case and runs of spaces do not matter; all else does."""
        return scoreboard.tag(subject)

    def record(
        self,
        episodes: Episode | Iterable[Episode],
        *,
        user: str,
        project: str = "default",
        progress: Callable[[int], object] | None = None,
    ) -> list[Stored]:
        """Store episodes, each replacing the one with its id. `progress` is called with the number stored so far."""
        notes = [scoreboard.note(each) for each in ([episodes] if isinstance(episodes, Episode) else episodes)]
        return self._agent.remember(notes, user=user, project=project, progress=progress)

    def scoreboard(
        self, subject: str, *, user: str, project: str = "default", scoring: Scoring | None = None
    ) -> Scoreboard:
        """Count every episode with the subject, by approach. They are listed, because recall ranks and cuts."""
        parse(_Asked, {"subject": subject, "user": user, "project": project}, "scoreboard")
        facts = parts_of(self._agent.graph).memory().listing(Scope(user=user, project=project), [self.tag(subject)])
        return scoreboard.count(subject, scoreboard.episodes(facts), scoring or Scoring())

    @staticmethod
    def count(subject: str, episodes: Sequence[Episode], scoring: Scoring) -> Scoreboard:
        """The scoreboard of episodes that are already in hand."""
        return scoreboard.count(subject, episodes, scoring)
