"""The ``.exact`` accessors. The host library makes the labels, and clreduce the numbers."""
