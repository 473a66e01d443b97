"""The command line: it turns arguments into library calls, and results into output."""
