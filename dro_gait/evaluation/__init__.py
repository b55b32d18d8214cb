"""Off-policy evaluation of policies, rule tables and fixed gaits."""
