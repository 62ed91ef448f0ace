"""What the results that rank several models have in common."""

from collections.abc import Mapping

from ....model import Model
from .ranking import Ranking


class RankedModels:
    """It stands for its models, wherever several are taken."""

    models: Mapping[str, Model]
    ranking: Ranking

    @property
    def best(self) -> str | None:
        """The name of the model that ranks first, however narrowly. None if there is no single ranking."""
        return self.ranking.best

    @property
    def tied(self) -> tuple[str, ...]:
        """The names of the models that `best` does not clearly beat. Empty if its lead is beyond the noise."""
        return self.ranking.tied
