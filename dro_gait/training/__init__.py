"""From a log to a policy, and from a policy to its worst case."""
