"""Studies: running recipes over many seeds, and the statistics of the results."""
