"""The accessor of `Series` and `DataFrame`."""
