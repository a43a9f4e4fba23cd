import threading

from threadpoolctl import threadpool_info, threadpool_limits

import bayeslogit as bl
from bayeslogit.work import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_users_leave_blas_as_it_was():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = blas_threads()
        second.__exit__(None, None, None)
        assert 1 in during and blas_threads() == before


def test_one_core_holds_after_the_fit(workforce, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    fit = bl.update(bl.brm("promoted ~ gender + tenure + salary", workforce, seed=1, cores=1))
    for work in (bl.fitted, bl.check, bl.factor_swings, bl.prior_sensitivity, lambda fit: bl.kfold(fit, 2)):
        work(fit)
    bl.plot_probability(fit, "tenure")
    assert not started
    bl.fitted(bl.update(fit, cores=2))
    assert started
