"""The compiled walk of decision trees, against one in plain Python."""

import numpy as np
import pytest

from synthz_stages.kernels.trees import find_leaves, tally_votes


def random_trees(n_node=60, n_feature=4):
    rng, node = np.random.default_rng(0), np.arange(n_node)[:, None]
    later = np.minimum(node + rng.integers(1, 9, (n_node, 2)), n_node - 1)
    return {
        "roots": np.array([0, 3, n_node - 1]),
        "feature": rng.integers(n_feature, size=n_node),
        "threshold": rng.integers(3, size=n_node).astype(np.float32),
        "children": np.where(rng.random((n_node, 1)) < 0.15, node, later),
    }


def walk(row, node, feature, threshold, children, **_):
    while (child := children[node, int(row[feature[node]] > threshold[node])]) != node:
        node = child
    return node


@pytest.mark.parametrize("n_obj", [0, 1, 17, 530])
def test_every_row_reaches_its_leaf(n_obj):
    trees, rows = random_trees(), np.random.default_rng(1).integers(4, size=(n_obj, 4))  # often equal to a threshold
    assert find_leaves(rows, **trees).tolist() == [
        [walk(row, root, **trees) for root in trees["roots"]] for row in rows
    ]


@pytest.mark.parametrize(
    ("name", "value"), [("roots", -1), ("roots", 60), ("feature", 4), ("children", 0), ("children", 60)]
)
def test_nodes_that_point_outside_or_back_are_refused(name, value):
    trees = random_trees()
    trees[name][:] = value
    with pytest.raises(ValueError, match="a node points"):
        find_leaves(np.zeros((2, 4)), **trees)


VOTES = {"first": np.array([0, 0, 2, 3]), "bins": np.array([0, 2, 2]), "share": np.array([0.25, 0.75, 1.0])}


def test_the_leaves_that_count_are_averaged():
    found = tally_votes(np.array([[1, 2], [-1, 1], [2, 2], [-1, -1]]), 3, **VOTES)
    assert found.tolist() == [[0.125, 0, 0.875], [0.25, 0, 0.75], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("leaf", "change"),
    [
        (3, {}),
        (1, {"first": [0, -1, 2, 3]}),
        (2, {"first": [0, 0, 2, 4]}),
        (1, {"bins": [0, 3, 2]}),
        (2, {"bins": [0, 2, -1]}),
    ],
)
def test_votes_that_point_outside_are_refused(leaf, change):
    with pytest.raises(ValueError, match="points outside"):
        tally_votes(np.array([[leaf]]), 3, **VOTES | change)
