"""The training objective, written out in full for a general QP solver."""

import math

import cvxpy as cp
import numpy as np


def least_objective(examples, C, worst_fraction=0.0, rescaling="margin", example_weights=None):
    """An example is a list of copies, and a copy is a list of (W·Δ, Ψ(right) − Ψ(wrong))."""
    weights = cp.Variable(np.size(examples[0][0][0][1]))
    total = cp.sum_squares(weights) / 2
    for index, copies in enumerate(examples):
        hinges = []
        for outputs in copies:
            losses = np.array([loss for loss, _ in outputs], dtype=float)
            leads = np.array([np.ravel(difference) for _, difference in outputs], dtype=float) @ weights
            violations = losses - leads if rescaling == "margin" else cp.multiply(losses, 1 - leads)
            hinges.append(cp.pos(cp.max(violations)))
        k = max(1, math.ceil(round(worst_fraction * len(copies), 9)))
        weight = 1 if example_weights is None else example_weights[index]
        total += C * weight / k * cp.sum_largest(cp.hstack(hinges), k)
    return cp.Problem(cp.Minimize(total)).solve(solver=cp.CLARABEL)


def in_template(row, template, n_templates):
    """Ψ of a row that is placed in one template."""
    return np.outer(np.eye(n_templates)[template], row)
