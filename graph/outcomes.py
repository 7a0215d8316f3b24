"""Recording what an agent tried, and counting exactly what worked."""

from collections.abc import Callable, Iterable, Sequence

from hindgate.core.evidence import Stored
from hindgate.core.outcomes import Episode, Scoreboard, Scoring
from hindgate.core.values import Name, Scope, parse
from hindgate.graph.agent import Agent
from hindgate.graph.compiled import parts_of
from hindgate.policies.memory import scoreboard


class _ScoreboardArguments(Scope):
    subject: Name


class Outcomes:
    """Records what an agent tried, and counts what worked.

    Args:
        agent: Episodes go in its memory, where `ask` also recalls them.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    @staticmethod
    def tag(subject: str) -> str:
        """Return the tag that a subject's episodes have in memory.

        Args:
            subject: Its name. Case and runs of spaces do not matter, and all else does.
        """
        return scoreboard.subject_tag(subject)

    def record(
        self,
        episodes: Episode | Iterable[Episode],
        *,
        user: str,
        project: str = "default",
        progress: Callable[[int], object] | None = None,
    ) -> list[Stored]:
        """Store episodes in memory, and return what each became.

        Args:
            episodes: One or several. Each replaces any stored episode with its id.
            user: Whose memory they go in.
            project: The user's project.
            progress: Is called with the number stored so far.
        """
        if isinstance(episodes, Episode):
            episodes = [episodes]
        notes = [scoreboard.to_note(episode) for episode in episodes]
        return self._agent.remember(notes, user=user, project=project, progress=progress)

    def scoreboard(
        self, subject: str, *, user: str, project: str = "default", scoring: Scoring | None = None
    ) -> Scoreboard:
        """Return the count of every stored episode with a subject, by approach.

        Args:
            subject: Whom or what the approaches were tried on.
            user: Whose memory has the episodes.
            project: The user's project.
            scoring: How episodes are judged. By default, `Scoring()`.
        """
        parse(_ScoreboardArguments, {"subject": subject, "user": user, "project": project}, "scoreboard")
        memory = parts_of(self._agent.graph).memory()
        # They are listed, because recall would rank them and leave some out.
        facts = memory.listing(Scope(user=user, project=project), [self.tag(subject)])
        return scoreboard.count(subject, scoreboard.episodes_in(facts), scoring or Scoring())

    @staticmethod
    def count(subject: str, episodes: Sequence[Episode], scoring: Scoring) -> Scoreboard:
        """Return the scoreboard of episodes that you have already, without reading memory.

        Args:
            subject: Only the episodes with this subject count.
            episodes: Of several with one id, the last counts.
            scoring: How they are judged.
        """
        return scoreboard.count(subject, episodes, scoring)
