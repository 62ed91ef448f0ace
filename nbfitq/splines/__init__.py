"""Spline bases with penalties on their curvature."""

from .basis import Basis, Centred, Tensor
from .curves import CURVES, Curve
from .thin_plate import Surface

__all__ = ["CURVES", "Basis", "Centred", "Curve", "Surface", "Tensor"]
