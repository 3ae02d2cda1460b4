"""Cube in, result out: sampling, the one block-wise path and the legend."""
