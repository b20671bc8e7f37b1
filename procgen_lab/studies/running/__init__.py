"""From a plan to a table of rows, on threads, processes or a cluster."""
