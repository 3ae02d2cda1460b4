"""Estimators, the predictors that they fit, and their validation.

A predictor holds plain arrays and imports no scikit-learn, so a saved one starts quickly.
"""
