"""Labelled series: patterns, seasons, gap filling, comparing, clustering and images."""
