"""From what a robot publishes to segments: the same code live and from bags."""
