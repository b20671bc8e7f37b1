"""The definitions, written plainly with SciPy, for the fast kernels to be held against."""

import numpy as np
from scipy import ndimage, sparse

CROSS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def steps_from(walkable, start):
    """Four-way distances; infinite where unreachable."""
    ids = np.arange(walkable.size).reshape(walkable.shape)
    across, down = walkable[:, :-1] & walkable[:, 1:], walkable[:-1] & walkable[1:]
    a, b = np.r_[ids[:, :-1][across], ids[:-1][down]], np.r_[ids[:, 1:][across], ids[1:][down]]
    graph = sparse.csr_array((np.ones(len(a)), (a, b)), shape=(walkable.size,) * 2)
    steps = sparse.csgraph.dijkstra(graph, directed=False, indices=ids[start[::-1]]).reshape(walkable.shape)
    return np.where(walkable, steps, np.inf)


def nearest(mask, point):
    ys, xs = np.nonzero(mask)
    i = np.argmin((xs - point[0]) ** 2 + (ys - point[1]) ** 2)
    return int(xs[i]), int(ys[i])


def farthest(steps):
    y, x = np.unravel_index(np.where(np.isfinite(steps), steps, -1).argmax(), steps.shape)
    return int(x), int(y)


def region_sizes(mask):
    return np.bincount(ndimage.label(mask)[0].ravel())[1:]


def largest_region(mask):
    return ndimage.label(mask)[0] == 1 + region_sizes(mask).argmax()


def chambers(floor):
    return ndimage.binary_opening(floor, np.ones((3, 3)))


def shape_metrics(floor):
    beside = ndimage.convolve(floor.astype(int), CROSS, mode="constant")
    corridors = region_sizes(
        floor & (beside <= 2) & ~ndimage.binary_opening(np.pad(floor, 2), np.ones((2, 2)))[2:-2, 2:-2]
    )
    return {
        "floor_share": floor.mean(),
        "chamber_count": ndimage.label(chambers(floor))[1],
        "chamber_share": chambers(floor).sum() / floor.sum() if floor.any() else np.nan,
        "corridor_count": len(corridors),
        "corridor_length": corridors.mean() if len(corridors) else np.nan,
        "longest_corridor": corridors.max() if len(corridors) else np.nan,
        "dead_ends": (floor & (beside == 1)).sum(),
        "loops": ndimage.label(~np.pad(floor, 1), np.ones((3, 3)))[1] - 1,
    }


def landmarks(walkable, rooms):
    """The start and the goal, where no step has set them."""
    centres = [(x + w // 2, y + h // 2) for x, y, w, h in rooms.tolist()]
    start = centres[0] if centres else nearest(largest_region(walkable), (walkable.shape[1] // 2, len(walkable) // 2))
    if not walkable[start[::-1]]:
        return start, None
    steps = steps_from(walkable, start)
    entries = []
    for (x, y, w, h), centre in zip(rooms, centres, strict=True):
        reached = np.zeros_like(walkable)
        reached[y : y + h, x : x + w] = np.isfinite(steps[y : y + h, x : x + w])
        entries += [nearest(reached, centre)] if reached.any() else []
    return start, min(entries, key=lambda at: (-steps[at[::-1]], at[::-1]), default=farthest(steps))


def reach_metrics(walkable, start, goal):
    sizes, steps = region_sizes(walkable), steps_from(walkable, start)
    boss = steps[goal[::-1]] if goal and np.isfinite(steps[goal[::-1]]) else np.nan
    manhattan = goal and abs(start[0] - goal[0]) + abs(start[1] - goal[1])
    return {
        "region_count": len(sizes),
        "largest_region_share": sizes.max() / sizes.sum(),
        "boss_distance": boss,
        "max_distance": steps[farthest(steps)[::-1]] if walkable[start[::-1]] else np.nan,
        "detour": boss / manhattan if manhattan else np.nan,
    }


def span(walkable):
    y, x = np.argwhere(largest_region(walkable))[0]
    steps = steps_from(walkable, farthest(steps_from(walkable, (x, y))))
    return steps[np.isfinite(steps)].max()


def random_masks(count, seed=0):
    """Noisy and blobby grids, with widths on both sides of every word boundary."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        width = rng.choice([1, 2, 3, 7, 8, 9, 17, 62, 63, 64, 65, 127, 128, 130])
        noise = ndimage.gaussian_filter(rng.random((rng.integers(1, 24), width)), rng.choice([0, 0, 0.7, 1.5]))
        yield noise <= np.quantile(noise, rng.uniform(0.2, 1))
