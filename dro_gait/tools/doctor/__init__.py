"""Checks a live robot before a walk. It only listens."""
