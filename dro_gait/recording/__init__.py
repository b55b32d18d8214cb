"""Turns what a robot publishes into segments, with the same code live and from bags."""
