"""Classify labelled series from their Gramian angular and Markov transition fields.

    python examples/images.py TABLE

TABLE is a table of series with an ndvi band and a column named fold.
"""

import sys

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.svm import SVC

import twdtw_xr as tw

samples = tw.read_series(sys.argv[1], band="ndvi")
labels, folds = samples["label"].data, PredefinedSplit(samples["fold"].data)

for name, images in [
    ("summation field", tw.gaf(samples)),
    ("difference field", tw.gaf(samples, method="difference")),
    ("Markov transition field", tw.mtf(samples, bins=4)),
]:
    pixels = np.reshape(images.data, (len(samples), -1))
    print(f"{name}: accuracy {cross_val_score(SVC(), pixels, labels, cv=folds).mean():.1%}")
