"""The command line: arguments in, one call down, results out."""
