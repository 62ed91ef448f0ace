"""Triangle meshes, on which spatial fields are defined."""

from .degrees import degrees_notes
from .make import make_mesh, mesh_around
from .mesh import Mesh

__all__ = ["Mesh", "degrees_notes", "make_mesh", "mesh_around"]
