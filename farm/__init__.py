"""Experiments, the coordinator, the store, the schema pass, the report and the CLI."""

__version__ = "0.4.0"
