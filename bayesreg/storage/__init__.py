"""Saved fits. Nothing outside this folder knows the format, which docs/interface.md describes.

`netcdf` writes and reads the file, and `migrations` brings an older file's settings up to date. `record`
turns a regression into settings and arrays, with `descriptions` for its prior and family, `encoding` for
its encoder, `rows` for its rows and `sums` for what is learned from them. `kept` has the results that a fit
without its rows could not work out.
"""
