"""The policy file and the selector, on numpy alone."""
