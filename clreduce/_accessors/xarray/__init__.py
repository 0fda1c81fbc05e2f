"""The accessor of `DataArray` and `Dataset`."""
