"""The default classifier."""

import numpy as np

from twdtw_xr.mapping.predictor import Predictor
from twdtw_xr.models.base import SeriesClassifier, require_count
from twdtw_xr.models.dense import Dense, softmax
from twdtw_xr.models.folds import assign
from twdtw_xr.models.network import Learned, Network
from twdtw_xr.models.ridge import fit_ridge
from twdtw_xr.models.training import Training
from twdtw_xr.models.windows import design, season_grid
from twdtw_xr.series.filling import on_grid
from twdtw_xr.warping.measures import TWDTW


class TWDTWClassifier(SeriesClassifier):
    """Learn which TWDTW similarities, in which parts of the season, tell the classes apart."""

    def __init__(
        self, *, measure: TWDTW | None = None, references: int = 600, random_state: int | None = 0
    ) -> None:
        self.measure = measure
        self.references = references
        self.random_state = random_state

    def _learn(self, training: Training) -> Predictor:
        measure, classes = training.measure, training.classes
        if not isinstance(measure, TWDTW):
            raise ValueError(
                "TWDTWClassifier needs dated samples and measure=TWDTW(...). For DTW, WDTW or "
                "plain arrays use NeighborsClassifier or DistanceFeatures (--method knn or svc)."
            )
        rng, domain = np.random.default_rng(self.random_state), training.domain(standardised=True)
        grid = season_grid(training.series, domain.season.length)
        batch, origins = training.series.as_batch(), domain.season.origins_of(training.series)
        values, count = on_grid(batch, grid, origins), require_count("references", self.references)
        views, similarities, first = design(values, grid, classes, measure, count, rng)
        moved = on_grid(batch, grid, origins + rng.normal(0, 10, len(origins)))
        tiles = similarities(views(np.concatenate([values, moved], axis=2)))[0]
        x = tiles.swapaxes(1, 2).reshape(-1, similarities.size)[: 2 * len(classes)]
        targets = np.eye(len(domain.labels), dtype=np.float32)[np.tile(classes, 2)]
        centre, prior = x.mean(axis=0), targets.mean(axis=0)
        fold = np.tile(assign(training.places, classes, 4, 0), 2)
        weights, held = fit_ridge(x - centre, targets - prior, fold)
        tried = np.geomspace(2, 20, 12, dtype=np.float32)
        sharp = max(tried, key=lambda t: np.sum(np.log(softmax(t * (held + prior).T)) * targets.T))
        scale = Dense(sharp * np.eye(len(prior), dtype=np.float32), 0 * prior)
        network = Network(Dense(weights.T.copy(), prior - centre @ weights), len(prior), scale)
        unit = float(1 / (views.scales[0].mean() or 1))
        return Learned(
            domain, measure, grid, views, similarities, network, np.bincount(first), unit
        )
