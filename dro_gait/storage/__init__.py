"""Logs of segments: joined from streams, stored in SQLite, read from tables."""
