"""Randomised quantile residuals and their pictures, which `quantile_residuals` and `check` share."""

from .coordinates import Coordinates, find_coordinates
from .randomised import Residuals, drawn, has_random, probability_range

__all__ = ["Coordinates", "Residuals", "drawn", "find_coordinates", "has_random", "probability_range"]
