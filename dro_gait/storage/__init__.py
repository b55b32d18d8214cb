"""Reads and writes logs of segments, as datasets, tables and bags."""
