"""Whole jobs from many fields, in reverse and forward mode."""

import pytest

pytest.importorskip("scipy")

from benchmarks.suites.gradient_jobs import JOBS, check_job  # noqa: E402


@pytest.mark.parametrize("name", JOBS)
def test_a_job_agrees_with_a_central_difference(name):
    check_job(name)
