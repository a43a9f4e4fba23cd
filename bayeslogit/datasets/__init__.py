"""Data to try the package on."""

from pathlib import Path

import pandas as pd

from bayeslogit.datasets.workforce import simulated_workforce

__all__ = ["churn", "coffee", "job_retention", "salespeople", "simulated_workforce"]


def salespeople() -> pd.DataFrame:
    """351 salespeople, one with missing values: ``promoted``, ``sales``, ``customer_rate``, ``performance``.

    From Keith McNulty's *Handbook of Regression Modeling in People Analytics*, by way of Akshay Kotha's
    ``peopleanalyticsdata`` package (MIT licence).

    >>> bl.datasets.salespeople().shape
    (351, 4)
    """
    return _read("salespeople")


def job_retention() -> pd.DataFrame:
    """3,770 fictional employees, followed for a year: the last ``month`` seen, and whether they ``left``.

    ``gender``, ``field``, ``level``, ``sentiment`` and ``intention`` to leave (both 1 to 10) are from the
    start. From the same book and package as `salespeople`.
    """
    return _read("job_retention")


def churn() -> pd.DataFrame:
    """300 made-up customers: months of ``tenure``, and whether they ``churned``."""
    return _read("churn")


def coffee() -> pd.DataFrame:
    """60 made-up days at a coffee stand: ``temp``, ``weekend``, and whether it ``sold_out``."""
    return _read("coffee")


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(f"{name}.csv"))
