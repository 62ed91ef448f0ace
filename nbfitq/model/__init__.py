"""The fitted model."""

from .fitted import Ability, Fitted
from .model import Model

__all__ = ["Ability", "Fitted", "Model"]
