"""scikit-learn estimators, their validation and the model file."""
