"""Reads tables of the user's data."""
