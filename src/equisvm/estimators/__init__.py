"""The learners, as scikit-learn estimators. Each states its problem to the one solver."""
