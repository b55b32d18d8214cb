"""Each piece of work beside its peer. Results are compared before times are."""
