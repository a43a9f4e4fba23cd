"""What a sampler is asked for, and what it gives back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Bools, Floats
from bayeslogit.work import Mapper


@dataclass(frozen=True)
class Job:
    """``draws`` is for each chain. ``bar`` is the progress bar that every stage shares."""

    chains: int
    draws: int
    rng: np.random.Generator
    map: Mapper
    cores: int
    bar: Any

    @property
    def total(self) -> int:
        """The draws over all chains."""
        return self.chains * self.draws

    def tick(self) -> None:
        """Show that work goes on, in a stage whose length isn't known."""
        self.bar.update(0)

    def begin(self, stage: str, steps: int) -> None:
        """Start the bar again, without showing it before its delay has passed."""
        self.bar.set_description_str(stage, refresh=False)
        self.bar.total, self.bar.n, self.bar.last_print_n, self.bar.miniters = steps, 0, 0, 0


class Run(NamedTuple):
    """``free`` is draws by parameters, chain after chain, and ``effects`` is effects by draws."""

    free: Floats
    effects: Floats | None
    diverging: Bools
