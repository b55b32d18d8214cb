"""One HTML page that says whether to deploy a policy."""
