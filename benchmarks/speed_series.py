"""Series on one core, against dtaidistance, tslearn and pyts"""

import numpy as np
from dtaidistance import dtw
from pyts.image import GramianAngularField
from timing import one_core, report, seconds
from tslearn.neighbors import KNeighborsTimeSeriesClassifier

import twdtw_xr as tw


def compare(what, ours, theirs, at_least):
    with one_core():
        mine, peer = seconds(ours, 5), seconds(theirs, 1)
    report(what, peer / mine, at_least=at_least, detail=f"{mine:.4f} s against {peer:.3f} s")


def run():
    rng, window = np.random.default_rng(0), tw.DTW(window=20)
    for count in (100, 600):
        x = rng.normal(size=(count, 561)).cumsum(axis=1)
        compare(
            f"pairwise, {count} x 561, window 20: dtaidistance's C",
            lambda x=x: tw.pairwise(x, measure=window),
            lambda x=x: dtw.distance_matrix_fast(x, window=20, parallel=False),
            20,
        )
    train, test, labels = x[:300], x[300:400], rng.integers(0, 6, 300)
    band = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": 19}
    peer = KNeighborsTimeSeriesClassifier(1, metric="dtw", metric_params=band)
    compare(
        "1-NN, 100 against 300 of those: tslearn",
        lambda: tw.NeighborsClassifier(1, measure=window).fit(train, labels).predict(test),
        lambda: peer.fit(train, labels).predict(test),
        10,
    )
    for length in (1000, 10_000):
        a, b = rng.normal(size=(2, length)).cumsum(axis=1)
        compare(
            f"one pair of {length:,} points: distance_fast",
            lambda a=a, b=b: tw.pairwise([a], [b]),
            lambda a=a, b=b: dtw.distance_fast(a, b),
            1,
        )
    for shape, size in [((20_000, 23), 23), ((1000, 561), 64), ((200, 561), 561)]:
        y = rng.normal(size=shape)
        compare(
            f"gaf, {shape[0]:,} x {shape[1]} to size {size}: pyts",
            lambda y=y, size=size: tw.gaf(y, size=size),
            lambda y=y, size=size: GramianAngularField(size).transform(y),
            2,
        )
