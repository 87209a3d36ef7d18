"""The threat question, asked of a live stream."""

from typing import Any

import numpy as np

from reasoner.api.knowledge import KnowledgeBase
from reasoner.model.arrays import Ints
from reasoner.questions.common import NEVER, ages_at
from reasoner.questions.threats import LEVEL, ThreatAssessment, ThreatModel


class ThreatWatch:
    """Follows readings in constant memory, from the knowledge base's findings on. They may be `window` steps late."""

    def __init__(self, kb: KnowledgeBase, ahead: int = 0, *, window: int = 10, silence: int | None = None) -> None:
        self._model, self.ahead = ThreatModel(kb), ahead
        self._monitor = kb.monitor(self._model.properties, window)
        self._fleet = self._model.fleet(self._monitor.timelines()[LEVEL].entities, silence)
        self._owners = self._fleet[0].owners()
        self._causes: Ints | None = None
        self._present: ThreatAssessment | None = None

    @property
    def now(self) -> int | None:
        """The latest step with a reading."""
        return self._monitor.now

    def observe(self, findings: Any) -> ThreatAssessment | None:
        """Add readings, all or none. If they move the stream on, return the last word on the step that this closes."""
        before = None if self.now is None else self.present()
        self._monitor.observe(findings)
        self._present = None
        if before is None or before.now == self.now:
            return None
        self._causes = before.causes[:, -1]
        return before

    def present(self) -> ThreatAssessment:
        """The latest step, on the readings so far, and the forecast from it."""
        if self._present is None:
            heard, now = [NEVER] * len(self._fleet[1]), self.now or 0
            for name, step in self._monitor.last_reading.items():
                for i in self._owners.get(name, ()):
                    heard[i] = max(heard[i], step)
            found, ages = self._monitor.timelines(self.ahead), ages_at(np.array(heard)[:, None], now)
            self._present = self._model.assess(found, self._fleet, now, ages, self._causes)
        return self._present
