"""Accuracy, area and change of a finished map."""
