"""The slow twin of the iterative solver: the objective as a textbook writes it, handed to a general optimiser."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp


def losses(recipe, targets, margins):
    if recipe.loss == "logistic" and len(targets) > 1:
        return logsumexp(margins, axis=0) - (targets * margins).sum(axis=0)
    target, margin = targets[0], margins[0]
    return {
        "logistic": np.logaddexp(0, margin) - target * margin,
        "squared": (margin - target) ** 2 / 2,
        "squared hinge": np.maximum(0, 1 - target * margin) ** 2,
        "hinge": np.maximum(0, 1 - target * margin),
        "epsilon": np.maximum(0, np.abs(margin - target) - recipe.epsilon),
    }[recipe.loss]


def objective(recipe, X, part, coefficients, margins):
    penalised = coefficients.ravel()
    if recipe.constant and recipe.penalises_intercept:
        penalised = np.append(penalised, (margins - coefficients @ X.T)[:, 0] / recipe.constant)
    penalty = recipe.l1 * np.abs(penalised).sum() + recipe.l2 * (penalised @ penalised) / 2
    return losses(recipe, part.targets, margins) @ part.weights + penalty


def solve(recipe, X, part):
    """The coefficients and margins. Each coefficient is the gap between two positive numbers, and a kink a slack."""
    design = np.column_stack([np.full(len(X), recipe.constant), X])
    shape = len(part.targets), design.shape[1]
    size, n_slacks = shape[0] * shape[1], len(X) * (recipe.loss in ("hinge", "epsilon"))
    is_penalised = np.arange(shape[1]) >= recipe.has_free_intercept

    def unpack(values):
        plus, minus = values[: 2 * size].reshape(2, *shape)
        return plus - minus, plus + minus, (plus - minus) @ design.T, values[2 * size :]

    def total(values):
        signed, absolute, margins, slacks = unpack(values)
        loss = (slacks if n_slacks else losses(recipe, part.targets, margins)) @ part.weights
        return loss + ((recipe.l1 * absolute + recipe.l2 * signed**2 / 2) * is_penalised).sum()

    def room(values):
        _, _, (margin,), slacks = unpack(values)
        if recipe.loss == "hinge":
            return slacks - 1 + part.targets[0] * margin
        error = margin - part.targets[0]
        return np.concatenate([slacks + recipe.epsilon - error, slacks + recipe.epsilon + error])

    start = np.zeros(2 * size + n_slacks)
    found = minimize(
        total,
        start,
        method="SLSQP",
        bounds=[(0, None)] * len(start),
        constraints=[{"type": "ineq", "fun": room}] if n_slacks else (),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    signed, _, margins, _ = unpack(found.x)
    return signed[:, 1:], margins
