"""Lazy results for Dask arrays. These modules import Dask, so they are imported only for those."""
