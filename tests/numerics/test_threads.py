import os
import subprocess
import sys
import time

import numba
import pytest
from threadpoolctl import threadpool_info

from prefrank.numerics.kernel import kernel
from prefrank.numerics.threads import computing, map_blocks, thread_count


def test_results_keep_their_order_when_later_blocks_finish_first():
    assert list(map_blocks(lambda n: time.sleep(0.02 / n) or n, range(1, 20), threads=3)) == list(
        range(1, 20)
    )


def test_work_inside_a_block_starts_no_threads_of_its_own():
    with computing(3):
        assert (thread_count(), list(map_blocks(lambda _: thread_count(), range(2)))) == (3, [1, 1])


def test_an_error_stops_the_blocks_that_have_not_started():
    started = []
    with pytest.raises(ZeroDivisionError):
        list(map_blocks(lambda n: started.append(n) or 1 / n, range(1000), threads=2))
    assert len(started) < 20


def test_blas_is_serial_while_computing_and_restored_after():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before = blas_threads()
    with computing(2):
        assert blas_threads() <= {1}
    assert blas_threads() == before


@pytest.mark.parametrize(
    "fit",
    [
        "pr.BradleyTerry().fit([(n + step, n + 1 - step) for n in range(2100) for step in (0, 0, 1)])",
        "pr.LowRank().fit([(n % 5, (n + 1) % 5) for n in range(100)])",
    ],
)
def test_a_blas_that_a_fit_imports_is_serial_too_and_restored_after(fit):
    program = f"""
import prefrank as pr
from prefrank.numerics.threads import computing
from threadpoolctl import threadpool_info

def blas_threads():
    return {{pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}}

import numpy
before = blas_threads()
with computing():
    {fit}
    assert blas_threads() <= {{1}}
assert blas_threads() == before
"""
    subprocess.run(
        [sys.executable, "-c", program], check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    )


def test_a_kernel_compiles_where_no_cache_can_be_written():
    # A function without a source file has no place for a cache, like one on a read-only install.
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(eval("lambda x: x + 1"))
    assert kernel(eval("lambda x: x + 1"))(1) == 2
