"""Each parameter's density, beside its draws in the order that they came."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import pyplot
from scipy.ndimage import gaussian_filter1d

from bayeslogit.arrays import Floats
from bayeslogit.plots import canvas

_MOST = 20


def traces(named: Mapping[str, Floats]) -> Any:
    """Each parameter's draws are chains by iterations. Gives the axes: parameters by two."""
    shown = dict(list(named.items())[:_MOST])
    size = (canvas.WIDTH, 0.7 + 1.3 * len(shown))
    figure, grid = pyplot.subplots(len(shown), 2, figsize=size, layout="constrained", squeeze=False)
    for (left, right), (name, chains) in zip(grid, shown.items(), strict=True):
        edges = np.histogram_bin_edges(chains, 120)
        for number, (chain, colour) in enumerate(zip(chains, canvas.colours(len(chains)), strict=True), 1):
            density = gaussian_filter1d(np.histogram(chain, edges, density=True)[0], 4)
            left.plot(
                (edges[1:] + edges[:-1]) / 2, density, color=colour, linewidth=1.2, label=f"Chain {number}"
            )
            right.plot(np.arange(1, len(chain) + 1), chain, color=colour, linewidth=0.4, alpha=0.6)
        left.set_title(name, loc="left", fontsize=10, parse_math=False)
        left.set(yticks=[], ylim=(0, None))
        for ax in (left, right):
            ax.spines[["top", "right"]].set_visible(False)
    grid[-1, 1].set_xlabel("Iteration")
    figure.legend(handles=grid[0, 0].lines[:8], loc="outside lower center", ncols=4, frameon=False)
    if len(named) > _MOST:
        figure.suptitle(f"The first {_MOST} of {len(named):,}. Choose others with variable=.")
    return grid
