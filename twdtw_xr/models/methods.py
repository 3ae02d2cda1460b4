"""The methods that the command offers, by name."""

from collections.abc import Callable

from twdtw_xr.models.base import SeriesClassifier
from twdtw_xr.models.features import FeatureClassifier
from twdtw_xr.models.learned import TWDTWClassifier
from twdtw_xr.models.nearest import NearestPatternClassifier, NeighborsClassifier
from twdtw_xr.warping.measures import Measure

METHODS: dict[str, Callable[[Measure | None], SeriesClassifier]] = {
    "learned": lambda measure: TWDTWClassifier(measure=measure),
    "nearest": lambda measure: NearestPatternClassifier(measure=measure),
    "knn": lambda measure: NeighborsClassifier(5, measure=measure, weights="distance"),
    "svc": lambda measure: FeatureClassifier("svc", measure=measure),
    "forest": lambda measure: FeatureClassifier("forest", measure=measure),
}
