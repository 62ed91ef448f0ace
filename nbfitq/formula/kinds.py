"""The registry of the terms that are written as a call."""

from .calls import CallEncoder
from .fields import FieldEncoder, TimeFieldEncoder
from .series import AutoregressionEncoder, RandomWalkEncoder
from .smooths import SmoothEncoder, TensorEncoder

KINDS: dict[str, type[CallEncoder]] = {
    "s": SmoothEncoder,
    "te": TensorEncoder,
    "spatial": FieldEncoder,
    "spatiotemporal": TimeFieldEncoder,
    "ar1": AutoregressionEncoder,
    "rw": RandomWalkEncoder,
}
