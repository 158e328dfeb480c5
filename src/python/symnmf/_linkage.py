"""Clusters as a tree in SciPy's format, without forming an n × n matrix.

The distance of two groups is √((1 − s)/2), where s is the mean of HHᵀ between their members. That is
the distance that hierarchical risk parity takes from a correlation.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage


def distance(similarity: np.ndarray) -> np.ndarray:
    return np.sqrt(np.clip((1 - similarity) / 2, 0, 1))


class Tree:
    """Merges are recorded in any order that puts children first, and are sorted by height last."""

    def __init__(self, leaves: int) -> None:
        self.leaves = self.nodes = leaves
        self.children = np.zeros((leaves - 1, 2), int)
        self.heights = np.zeros(2 * leaves - 1)
        self.sizes = np.ones(2 * leaves - 1)

    def join(self, left: np.ndarray, right: np.ndarray, heights: np.ndarray | float) -> np.ndarray:
        """Joins the nodes pair by pair, never below their own heights, and returns the new nodes."""
        new = np.arange(self.nodes, self.nodes + len(left))
        self.nodes += len(left)
        self.children[new - self.leaves] = np.column_stack([left, right])
        self.heights[new] = np.maximum(heights, np.maximum(self.heights[left], self.heights[right]))
        self.sizes[new] = self.sizes[left] + self.sizes[right]
        return new

    def join_members(self, members: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        """Pairs members of like strength, round after round, and returns the root."""
        order = np.argsort(-loadings @ loadings.mean(0), kind="stable")
        nodes, sums = members[order], loadings[order]
        while (paired := len(nodes) // 2 * 2) > 0:
            left, right = slice(0, paired, 2), slice(1, paired, 2)
            pairs = self.sizes[nodes[left]] * self.sizes[nodes[right]]
            heights = distance((sums[left] * sums[right]).sum(1) / pairs)
            nodes = np.append(self.join(nodes[left], nodes[right], heights), nodes[paired:])
            sums = np.vstack([sums[left] + sums[right], sums[paired:]])
        return nodes

    def above_all(self) -> float:
        return float(self.heights.max() + 1e-6)

    def matrix(self) -> np.ndarray:
        order = self.leaves + np.argsort(self.heights[self.leaves :], kind="stable")
        numbers = np.arange(self.nodes)
        numbers[order] = np.arange(self.leaves, self.nodes)
        children = np.sort(numbers[self.children[order - self.leaves]], axis=1)
        return np.column_stack([children, self.heights[order], self.sizes[order]])


def linkage_of(loadings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    # A stored matrix may have any scale, so its fit is brought to at most 1.
    h = np.nan_to_num(loadings.astype(float))
    h /= max(np.linalg.norm(h, axis=1).max(), 1)
    tree = Tree(len(labels))
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    roots = [tree.join_members(members, h[members]) for members in clusters]
    left_out = np.flatnonzero(labels < 0)
    outside = tree.join_members(left_out, np.ones((len(left_out), 1))) if left_out.size else None
    if len(clusters) > 1:
        means = np.array([h[members].mean(0) for members in clusters])
        apart = distance(means @ means.T)[np.triu_indices(len(clusters), 1)]
        # The clusters are lifted over their members, keeping the order in which they merge.
        apart += max(tree.above_all() - apart.min(), 0)
        for left, right, height, _ in linkage(apart, "average"):
            roots.append(tree.join(roots[int(left)], roots[int(right)], height))
    if clusters and outside is not None:
        tree.join(roots[-1], outside, tree.above_all())
    return tree.matrix()
