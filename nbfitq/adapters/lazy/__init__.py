"""Predictions in a table that stays in its own engine: DuckDB, polars, Dask or Spark."""

from .column import LazyColumn
from .model import LazyModel
from .rows import LazyRows

__all__ = ["LazyColumn", "LazyModel", "LazyRows"]
