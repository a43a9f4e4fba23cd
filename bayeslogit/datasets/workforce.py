"""A simulated company whose true effects are known."""

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import whole_number
from bayeslogit.scales import plogis

_DEPARTMENTS = ("Engineering", "Finance", "Operations", "Sales")


def simulated_workforce(n: int = 2000, seed: int = 0) -> pd.DataFrame:
    """``n`` simulated employees under about ``n / 15`` managers. Nobody in it is real.

    Columns: ``employee_id``, ``manager_id``, ``department``, ``gender``, ``tenure`` (years), ``salary``,
    ``performance`` (tiers 1 to 4), ``promoted``, ``left``, and ``true_probability`` of promotion.

    Teams differ in size and in their mix of genders. Managers who promote more also rate more generously
    and have fewer women, so ignoring managers overstates both the tier gap and the gender gap. The log-odds
    of promotion are exactly linear in the effects in ``.attrs["true_effects"]``, plus the manager's own.
    To recover them, fit ``(1 | manager_id)`` with a ``group_mean()`` of performance and of gender.

    >>> bl.datasets.simulated_workforce(300, seed=1).attrs["true_effects"]["genderWoman"]
    -0.3
    """
    n, rng = whole_number("n", n, 30, limits.GRID_ROWS), np.random.default_rng(whole_number("seed", seed, 0))
    truth = {
        "Intercept": -2.4,
        "performance2": 0.4,
        "performance3": 1.0,
        "performance4": 1.6,
        "tenure": 0.08,
        "genderWoman": -0.3,
        "departmentFinance": -0.2,
        "departmentOperations": -0.3,
        "departmentSales": 0.2,
        "sd_manager_id": 0.8,
    }
    managers = n // 15
    sizes = rng.gamma(3, size=managers)
    manager = np.sort(
        np.concatenate([np.arange(managers), rng.choice(managers, n - managers, p=sizes / sizes.sum())])
    )
    promotes = rng.standard_normal(managers)
    generosity = 0.6 * (0.8 * promotes + 0.6 * rng.standard_normal(managers))
    share_of_women = plogis(-0.2 - 0.5 * promotes + 0.6 * rng.standard_normal(managers))
    department = rng.choice(len(_DEPARTMENTS), managers, p=[0.35, 0.15, 0.25, 0.25])[manager]
    is_woman = rng.random(n) < share_of_women[manager]
    tenure = np.round(np.minimum(0.2 + rng.gamma(2, 2.2, n), 30), 1)
    tier = np.digitize(rng.standard_normal(n) + generosity[manager], [-1.1, 0.1, 1.2])
    chance = plogis(
        truth["Intercept"]
        + np.array([0, *(truth[f"performance{level}"] for level in (2, 3, 4))])[tier]
        + np.array([truth.get(f"department{name}", 0) for name in _DEPARTMENTS])[department]
        + truth["tenure"] * tenure
        + truth["genderWoman"] * is_woman
        + truth["sd_manager_id"] * promotes[manager]
    )
    promoted = rng.random(n) < chance
    salary = np.array([92_000, 78_000, 58_000, 66_000])[department] * np.exp(
        0.02 * tenure + rng.normal(0, 0.15, n)
    )
    frame = pd.DataFrame(
        {
            "employee_id": np.char.mod(f"SIM%0{len(str(n))}d", np.arange(1, n + 1)),
            "manager_id": np.char.mod(f"M%0{len(str(managers))}d", manager + 1),
            "department": np.array(_DEPARTMENTS)[department],
            "gender": np.where(is_woman, "Woman", "Man"),
            "tenure": tenure,
            "salary": np.round(salary, -2),
            "performance": tier + 1,
            "promoted": promoted.astype(int),
            "left": (rng.random(n) < plogis(-1.0 - 0.09 * tenure - 0.2 * tier - 0.7 * promoted)).astype(int),
            "true_probability": chance,
        }
    )
    frame.attrs.update(simulated=True, true_effects=truth)
    return frame
