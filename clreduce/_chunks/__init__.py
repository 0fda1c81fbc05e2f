"""Data that comes in parts: states that merge, and their use for files, Dask and Accumulator."""
