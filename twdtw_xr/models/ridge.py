"""Ridge regression on class indicators, with its penalty chosen on held-out folds."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

# In units of the features' total variance, strongest first so that it wins a tie.
_PENALTIES = (3, 0.6, 0.12, 0.025)


def fit_ridge(
    x: np.ndarray, targets: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights for centred ``x (row, feature)``, and each row's scores when it is held out."""
    tests = [fold == f for f in np.unique(fold)]
    grams = [(part.T @ part).astype(float) for part in (x[test] for test in tests)]
    moments = [x[test].T @ targets[test] for test in tests]
    gram, moment = sum(grams), sum(moments)
    unit = np.trace(gram) / len(x) + 1e-9
    best = None
    for penalty in _PENALTIES:
        held = np.empty_like(targets)
        for test, g, m in zip(tests, grams, moments, strict=True):
            held[test] = x[test] @ _solve(gram - g, moment - m, penalty * unit)
        loss = np.square(held - targets).sum()
        if best is not None and loss >= best[0]:
            break
        best = loss, penalty, held
    return _solve(gram, moment, best[1] * unit), best[2]


def _solve(gram: np.ndarray, moment: np.ndarray, penalty: float) -> np.ndarray:
    factor = cho_factor(gram + penalty * np.eye(len(gram)), overwrite_a=True, check_finite=False)
    return cho_solve(factor, moment, check_finite=False).astype(np.float32)
