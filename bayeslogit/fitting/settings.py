"""How a model is sampled."""

import secrets
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

from bayeslogit import limits
from bayeslogit.arguments import one_of, refuse_unknown, whole_number
from bayeslogit.errors import BayesLogitError

_FEWEST_DRAWS = 8


@dataclass(frozen=True)
class Settings:
    """The arguments of `brm` that decide the draws."""

    chains: int
    iter: int
    warmup: int
    seed: int
    sample_prior: str
    engine: str
    missing: str
    imputations: int
    thin: int = 1

    @property
    def draws(self) -> int:
        """Kept draws in each chain."""
        return (self.iter - self.warmup) // self.thin

    def keeping(self, draws: int) -> Settings:
        """With that many."""
        return replace(self, iter=self.warmup + draws * self.thin)

    @property
    def imputes(self) -> bool:
        """Whether missing predictors are imputed, in the fitted rows and in new ones."""
        return self.missing == "impute"

    @property
    def prior_only(self) -> bool:
        """Whether the outcome was ignored."""
        return self.sample_prior == "only"


class ForStan(TypedDict, total=False):
    """brms's arguments that tune or run Stan. They are accepted, and have no effect here."""

    control: object
    backend: object
    init: object
    inits: object
    threads: object
    silent: object
    save_pars: object
    open_progress: object
    stan_model_args: object


class Changes(ForStan, total=False):
    """Any of those arguments, for `update`."""

    chains: int
    iter: int
    warmup: int | None
    seed: int | None
    thin: int
    sample_prior: str | bool
    engine: str
    missing: str
    imputations: int


def check_settings(
    chains: Any,
    iter: Any,
    warmup: Any,
    seed: Any,
    sample_prior: Any,
    engine: Any,
    missing: Any,
    imputations: Any,
    thin: Any = 1,
    **for_stan: Unpack[ForStan],
) -> Settings:
    """Settings from `brm`'s arguments, with a fresh seed if none was given."""
    refuse_unknown(for_stan, [*ForStan.__annotations__, *Changes.__annotations__, "prior", "cores", "file"])
    iter = whole_number("iter", iter, 1)
    if isinstance(sample_prior, bool):
        sample_prior = "yes" if sample_prior else "no"
    settings = Settings(
        whole_number("chains", chains, 1, limits.CHAINS),
        iter,
        iter // 2 if warmup is None else whole_number("warmup", warmup, 0),
        secrets.randbits(31) if seed is None else whole_number("seed", seed, 0),
        one_of("sample_prior", sample_prior, ("no", "yes", "only")),
        one_of("engine", engine, ("auto", "nuts", "pymc")),
        one_of("missing", missing, ("drop", "impute")),
        whole_number("imputations", imputations, 2, limits.IMPUTATIONS),
        whole_number("thin", thin, 1),
    )
    if settings.draws < _FEWEST_DRAWS:
        raise BayesLogitError(
            f"iter={iter} with warmup={settings.warmup} keeps too few draws. iter counts the warm-up too, "
            f"so make it at least {_FEWEST_DRAWS * settings.thin} more than warmup."
        )
    if (total := settings.chains * settings.draws * settings.thin) > limits.DRAWS:
        raise BayesLogitError(
            f"That would take {total:,} draws, and the limit is {limits.DRAWS:,}. Lower iter."
        )
    return settings
