"""Whether seeded draws have the distribution that they should."""

import collections

import numpy as np
import pytest


def distance(a, b):
    """Kolmogorov and Smirnov's."""
    points = np.concatenate([a, b])
    below = [np.searchsorted(np.sort(side), points, "right") / len(side) for side in (a, b)]
    return np.abs(below[0] - below[1]).max()


def assert_alike(a, b):
    # Equal distributions pass this for all but one seed in ten thousand.
    limit = 2.23 * np.sqrt(1 / len(a) + 1 / len(b))
    distances = [distance(*columns) for columns in zip(a.T, b.T, strict=True)]
    assert max(distances) < limit, distances


def assert_drawn_from(images, outcomes, tolerance):
    """Each image is one of `outcomes`, pairs of a chance and an image, and they come that often.

    `tolerance` is for the mean difference. Outcomes within twice that of each other count as one.
    """
    chances = np.array([chance for chance, _ in outcomes])
    wanted = np.stack([image for _, image in outcomes]).reshape(len(outcomes), -1).astype(np.int16)
    assert chances.sum() == pytest.approx(1)

    def gaps(image):
        return np.abs(wanted - image.ravel()).mean(axis=1)

    groups = np.arange(len(wanted))
    for number, image in enumerate(wanted):
        groups[np.isin(groups, groups[gaps(image) <= 2 * tolerance])] = groups[number]
    counts = np.zeros(len(wanted))
    for data, count in collections.Counter(image.tobytes() for image in images).items():
        gap = gaps(np.frombuffer(data, np.uint8))
        assert gap.min() <= tolerance, f"no outcome is nearer than number {gap.argmin()}"
        counts[groups[gap.argmin()]] += count
    expected = np.bincount(groups, chances, len(wanted)) * len(images)
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected) + 1).all()
    squares = ((counts - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    assert squares < (cells := (expected > 0).sum()) + 5 * np.sqrt(2 * cells)


def looks(images):
    """A row for each image, of numbers that colour changes and warps move."""
    values = np.asarray(images, float)
    height, width = values.shape[1:3]
    quarters = [
        values[:, rows, columns].mean(axis=(1, 2, 3))
        for rows in (slice(height // 4), slice(-height // 4, None))
        for columns in (slice(width // 4), slice(-width // 4, None))
    ]
    edges = np.abs(np.diff(values, axis=2)).mean(axis=(1, 2, 3))
    colour = np.ptp(values, axis=3).mean(axis=(1, 2))
    return np.stack([*quarters, values.std(axis=(1, 2, 3)), edges, colour], axis=1)


def assert_alike_but_for_rounding(a, b, slack=1.0):
    """As `assert_alike`, where each value may be off by `slack`."""
    limit = 2.23 * np.sqrt(1 / len(a) + 1 / len(b))
    for first, second in ((a, b), (b, a)):
        for mine, other in zip(np.sort(first.T), np.sort(second.T), strict=True):
            below = np.searchsorted(other, mine + slack, "right") / len(other)
            assert (np.arange(1, len(mine) + 1) / len(mine) - below).max() < limit
