"""A structured problem as a user would write it."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Multiclass:
    n_classes: int

    def joint_feature(self, X, Y):
        return (np.eye(self.n_classes)[Y][:, :, None] * X[:, None, :]).reshape(len(X), -1)

    def loss(self, Y, Y_predicted):
        return Y_predicted != Y

    def predict(self, X, w):
        return (X @ w.reshape(self.n_classes, -1).T).argmax(axis=1)

    def most_violated(self, X, Y, w):
        return (X @ w.reshape(self.n_classes, -1).T - np.eye(self.n_classes)[Y]).argmax(axis=1)
