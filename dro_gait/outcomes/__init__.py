"""The outcome model: what each gait would do, and cost, on every terrain."""
