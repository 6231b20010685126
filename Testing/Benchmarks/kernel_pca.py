"""The first paper's main rival: projection by kernel PCA, with the fixed-point pre-image."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel


class KernelPreimage:
    """A Gaussian kernel of the median distance, as the diffusion map has."""

    def __init__(self, train, dimension):
        self.train, self.gamma = train, 0.5 / np.median(pdist(train)) ** 2
        self.pca = KernelPCA(dimension, kernel="rbf", gamma=self.gamma, eigen_solver="dense")
        self.pca.fit(train)

    def __call__(self, samples):
        axes = self.pca.eigenvectors_ / np.sqrt(self.pca.eigenvalues_)
        shares = self.pca.transform(samples) @ axes.T + 1 / len(self.train)
        found = samples
        for _ in range(30):
            weights = shares * rbf_kernel(found, self.train, gamma=self.gamma)
            found = weights @ self.train / weights.sum(axis=1, keepdims=True)
        return found
