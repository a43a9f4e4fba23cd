"""Rows and draws made ready for prediction, and streaming over them a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypedDict, cast

import numpy as np
import pandas as pd

from bayeslogit.arguments import one_of, refuse_unknown, whole_number
from bayeslogit.arrays import Floats, Ints, slices
from bayeslogit.data.frames import as_frame, find_column, take_column
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.family import Response
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.design import Design
from bayeslogit.model.linear import GroupRows, Predictors, linear_predictor
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import require_complete
from bayeslogit.model.outcome_column import with_computed_outcome
from bayeslogit.model.parts.part import Draws
from bayeslogit.model.people import Heads
from bayeslogit.predictions.group_effects import ChosenTerm, choose_terms, with_new_groups
from bayeslogit.predictions.rows import Rows, persons_among, read_rows, trials_in, warn_if_outside, weights_in
from bayeslogit.work import in_parallel

_CELLS_IN_BLOCK = 128_000
_BLOCKS_IN_TASK = 8


class RowOptions(TypedDict, total=False):
    """`posterior_epred`'s arguments about new groups and the number of draws."""

    allow_new_levels: bool
    sample_new_levels: str
    ndraws: int | None


class DrawOptions(RowOptions, total=False):
    """Those, with the seed."""

    seed: int | None


class Options(DrawOptions, total=False):
    """All of `posterior_epred`'s keyword arguments."""

    re_formula: str | None


@dataclass(frozen=True)
class Request:
    """The arguments that every prediction shares."""

    fit: Fit
    re_formula: str | None = None
    allow_new_levels: bool = False
    sample_new_levels: str = "uncertainty"
    ndraws: int | None = None
    seed: int | None = None

    def __new__(cls, *_: object, **named: object) -> Request:
        refuse_unknown_options(named)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        as_fit(self.fit)
        one_of("sample_new_levels", self.sample_new_levels, ("uncertainty", "gaussian"))

    @classmethod
    def picked(cls, fit: Fit, arguments: Options) -> Request:
        """From a function's arguments, which may hold others too."""
        known = Options.__optional_keys__
        return cls(fit, **cast(Options, {name: value for name, value in arguments.items() if name in known}))

    def by_version(self, count: int) -> dict[int, Ints]:
        """For each of ``count`` versions of the missing values, where its draws are among those used."""
        versions = self.fit.versions_of(self.chosen, count)
        return {version: np.flatnonzero(versions == version) for version in np.unique(versions).tolist()}

    def only(self, places: Ints) -> Request:
        """The same request for some of its draws."""
        return replace(self, fit=replace(self.fit, draws=self.draws.take(places)), ndraws=None)

    @cached_property
    def chosen(self) -> Ints:
        """Which draws are used. One seed picks the same ones in every function."""
        total = len(self.fit.draws)
        if self.ndraws is None:
            return np.arange(total)
        count = whole_number("ndraws", self.ndraws, 1, total)
        return np.sort(self.fit.generator("draws", self.seed).permutation(total)[:count])

    @cached_property
    def draws(self) -> Draws:
        """Those draws."""
        return self.fit.draws if self.ndraws is None else self.fit.draws.take(self.chosen)

    @cached_property
    def slopes(self) -> Floats:
        """Their slopes: design columns by draws."""
        return self.fit.model.design.slopes(self.draws)

    @cached_property
    def cuts(self) -> Floats:
        """Their thresholds: draws by thresholds."""
        return self.fit.model.design.cuts(self.draws)

    @cached_property
    def terms(self) -> list[ChosenTerm]:
        """The group terms that ``re_formula`` keeps."""
        return choose_terms(self.fit.model.design, self.re_formula)

    @property
    def tolerates_new_groups(self) -> bool:
        """Whether a group mean may fall back on that of a typical group."""
        return self.allow_new_levels or self.re_formula is not None

    def columns(self, frame: pd.DataFrame) -> list[str]:
        """The columns to read from new data."""
        design = self.fit.model.design
        common = {atom for column in design.matrix_columns for atom, _ in column.product}
        names = design.formula.exposures
        for atom in (design.atoms[index] for index in sorted(common)):
            # Without its group, a group mean is that of a typical group.
            if (
                atom.kind != "group_mean"
                or self.re_formula is None
                or all(find_column(frame, name) for name in atom.variables)
            ):
                names.extend(atom.variables)
        for chosen in self.terms:
            for name in chosen.term.grouping.factors:
                if not find_column(frame, name):
                    raise BayesLogitError(
                        f"newdata has no column called {name!r}. Add it to predict for particular groups, "
                        "or pass re_formula='NA' for a typical one."
                    )
            names.extend(chosen.term.grouping.factors)
            names.extend(name for column in chosen.term.varying for name in design.variables_of(column))
        return list(dict.fromkeys(names))

    def group_part(
        self, frame: pd.DataFrame, terms: Sequence[ChosenTerm]
    ) -> tuple[tuple[GroupRows, ...], list[Floats]]:
        """The rows and effects of some group terms, with any new groups drawn."""
        method = self.sample_new_levels if self.allow_new_levels else None
        generator = partial(self.fit.generator, seed=self.seed)
        parts = [
            with_new_groups(self.fit.model.design, self.draws, term, frame, method, generator)
            for term in terms
        ]
        return tuple(rows for rows, _ in parts), [effects for _, effects in parts]

    def read(self, given: pd.DataFrame, also: Sequence[str] = (), needed: Sequence[str] = ()) -> Rows:
        """The rows of a frame, in the columns that predictions read and ``also`` some others."""
        model = self.fit.model
        if given is model.data:
            return Rows.fitted(model)
        trials = model.formula.trials.names() if model.formula.trials else []
        needed = [*needed, *(name for name in trials if find_column(given, name))]
        return read_rows(
            self.fit, given, list(dict.fromkeys([*self.columns(given), *also])), self.seed, needed
        )

    def on(self, newdata: Any = None, as_cohort: bool = False, needed: Sequence[str] = ()) -> Prediction:
        """Get ready to predict for new data, or for the fitted rows.

        ``as_cohort`` says that the rows are real people and not a grid, so a new group's mix is its own.
        A row that lacks a ``needed`` column is blank too.
        """
        model, design = self.fit.model, self.fit.model.design
        given = model.data if newdata is None else as_frame(newdata, "newdata")
        if model.outcome.name in needed or (model.clock and given is not model.data):
            given = with_computed_outcome(given, model.formula, is_fitting=False)
        mixes = [
            atom.node.names()[0]
            for atom in design.atoms
            if atom.grouping and as_cohort and self.allow_new_levels and newdata is not None
        ]
        rows = self.read(given, [name for name in mixes if find_column(given, name)], needed)
        if mixes:
            people = trials_in(model, given) * weights_in(model, given) * ~rows.blank
            design = design.for_cohort(model.data, rows.frame, people)
        prediction = self.of_rows(rows, given, design)
        if newdata is not None:
            warn_if_outside(model, rows.frame)
        return prediction

    def of_rows(self, rows: Rows, given: pd.DataFrame, design: Design) -> Prediction:
        """The same for rows that have been read."""
        frame = rows.frame
        if rows.imputed:
            frame = pd.concat([frame, rows.imputed.stacked(frame)], ignore_index=True)
        is_own = frame is self.fit.model.data
        common = (
            self.fit.model.predictors if is_own else design.predictors(frame, (), self.tolerates_new_groups)
        )
        groups, effects = self.group_part(frame, self.terms)
        return Prediction(self, given, rows, design, replace(common, groups=groups), effects)


def refuse_unknown_options(names: Iterable[str]) -> None:
    """Raise on an argument that no prediction takes."""
    refuse_unknown(names, Request.__dataclass_fields__)


@dataclass(frozen=True, eq=False)
class Prediction:
    """``given`` is the frame as the user passed it. Blocks are rows by draws.

    ``predictors`` has the rows, and then each version of those with imputed values.
    """

    request: Request
    given: pd.DataFrame
    rows: Rows
    design: Design
    predictors: Predictors
    effects: list[Floats]

    @property
    def model(self) -> Model:
        """The fitted model."""
        return self.request.fit.model

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and draws."""
        return len(self.rows.frame), len(self.request.chosen)

    @cached_property
    def trials(self) -> Floats:
        """Each row's trials, which new data must give if the model has them."""
        return trials_in(self.model, self.given)

    @cached_property
    def weights(self) -> Floats:
        """New data without the weights counts each row once. A blank row counts for nothing."""
        if self.model.repeats:
            return self.model.repeats.rows
        return weights_in(self.model, self.given) * ~self.rows.blank

    @cached_property
    def people(self) -> Floats:
        """Trials times weights."""
        return self.trials * self.weights

    @cached_property
    def heads(self) -> Heads:
        """Who the rows are."""
        persons = persons_among(self.model, self.given)
        return Heads.of(self.model.formula, self.trials, self.weights, persons.codes if persons else None)

    @cached_property
    def response(self) -> Response:
        """The observed outcomes."""
        model, name, present = self.model, self.model.outcome.name, ~self.rows.blank
        if self.given is model.data:
            return model.response
        counts = np.eye(len(model.outcome.categories))[np.zeros(len(present), dtype=int)]
        column = require_complete(take_column(self.given, name, "newdata")[present], "newdata")
        counts[present] = model.outcome.counts(column, self.trials[present])
        return Response(counts, self.weights)

    def eta(self, rows: slice | Ints) -> Floats:
        """The linear predictor of some rows. Where a value is imputed, each draw has its own version."""
        size, imputed = self.shape[0], self.rows.imputed
        rows = slice(*rows.indices(size)) if isinstance(rows, slice) else rows
        eta = linear_predictor(self.predictors.take(rows), self.request.slopes, self.effects)
        if imputed and len(gaps := np.flatnonzero((places := self._places[rows]) >= 0)):
            for version, (draws, slopes, effects) in self._versions.items():
                own = self.predictors.take(size + version * len(imputed.rows) + places[gaps])
                eta[gaps[:, None], draws] = linear_predictor(own, slopes, effects)
        return eta

    def at_mean_of_versions(self) -> Prediction:
        """With each imputed row's design at its mean over the versions."""
        assert self.rows.imputed is not None
        size, rows, matrix = self.shape[0], self.rows.imputed.rows, self.predictors.matrix
        mean = matrix[:, :size].copy()
        mean[:, rows] = matrix[:, size:].reshape(len(matrix), -1, len(rows)).mean(axis=1)
        predictors = replace(self.predictors.take(slice(size)), matrix=mean)
        return replace(self, rows=replace(self.rows, imputed=None), predictors=predictors)

    @cached_property
    def _places(self) -> Ints:
        assert self.rows.imputed is not None
        return pd.Index(self.rows.imputed.rows).get_indexer(pd.RangeIndex(self.shape[0]))

    @cached_property
    def _versions(self) -> dict[int, tuple[Ints, Floats, list[Floats]]]:
        assert self.rows.imputed is not None
        return {
            version: (
                draws,
                self.request.slopes[:, draws],
                [term.take(draws, axis=2) for term in self.effects],
            )
            for version, draws in self.request.by_version(self.rows.imputed.count).items()
        }

    def probability(self, rows: slice | Ints) -> Floats:
        """The chance of success in some rows."""
        self.model.yes_no()
        return self.model.family.curve.probability(self.eta(rows))

    def cost(self, rows: slice | Ints, counts: Floats) -> Floats:
        """Minus the log probability of some rows' ``counts``, in one arrangement."""
        return self.model.family.cost(self.eta(rows), self.request.cuts, counts)

    def simulate(self, rows: slice, people: Floats) -> Floats:
        """How many of each row's ``people`` are in each category but the lowest: those by rows by draws."""
        rng = np.random.default_rng([self._entropy, rows.start])
        return self.model.family.simulate(self.eta(rows), self.request.cuts, people[rows], rng)

    @cached_property
    def _entropy(self) -> int:
        return int(self.request.fit.generator("outcomes", self.request.seed).integers(2**62))

    def stream[T](self, work: Callable[[slice], T], size: int | None = None) -> Iterator[tuple[slice, T]]:
        """Each block of rows with ``work``'s result for it, in order."""
        return stream_blocks(
            work, self.shape[0] if size is None else size, self.shape[1], self.request.fit.cores
        )

    def stacked(self, work: Callable[[slice], Any], size: int | None = None) -> Floats:
        """The results of all blocks, one row after another."""
        return np.concatenate([result for _, result in self.stream(work, size)])

    def simulated_totals(self, codes: Ints, groups: int, weighted: bool = True) -> Floats:
        """Simulated people in each category but the lowest: those by groups by draws.

        A survey's row is one person, whose outcome counts by its weight if these are ``weighted``.
        """
        result = np.zeros((len(self.model.outcome.categories) - 1, groups, self.shape[1]))
        people, worth = self.people, np.ones_like(self.people)
        if self.model.formula.is_survey:
            people, worth = np.sign(people), people if weighted else worth

        def totals(rows: slice) -> tuple[Ints, Floats]:
            present, members = membership(codes[rows])
            return present, (members * worth[rows]) @ self.simulate(rows, people)

        for _, (present, sums) in self.stream(totals):
            result[:, present] += sums
        return result


def membership(codes: Ints) -> tuple[Ints, Floats]:
    """The codes present, and the matrix that sums rows within each."""
    present = np.unique(codes)
    return present, (codes == present[:, None]).astype(float)


def stream_blocks[T](
    work: Callable[[slice], T], rows: int, draws: int, cores: int | None, cost: int = 1
) -> Iterator[tuple[slice, T]]:
    """Run ``work`` on blocks of rows that fit the cache, with progress."""
    blocks = slices(rows, min(_CELLS_IN_BLOCK // draws, 256))
    tasks = [blocks[span] for span in slices(len(blocks), _BLOCKS_IN_TASK // cost)]
    for results in in_parallel(lambda task: [(block, work(block)) for block in task], tasks, cores):
        yield from results


def mean_chances(prediction: Prediction, rows: Ints | None = None) -> Floats:
    """The posterior mean chance of all rows, or of some."""
    chosen = np.arange(prediction.shape[0]) if rows is None else rows
    return prediction.stacked(lambda span: prediction.probability(chosen[span]).mean(axis=1), len(chosen))
