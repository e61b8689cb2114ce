"""Named tuples that reach a kernel as one address."""

import copy
import pickle
from typing import NamedTuple

import numpy as np
import pytest

from jitcore.compiler import one_type_kernel
from jitcore.packing import pack


class Options(NamedTuple):
    gain: float
    skips_first: bool
    offset: int


class Job(NamedTuple):
    values: np.ndarray
    options: Options
    sums: np.ndarray


@one_type_kernel
def add_up(job):
    for row in range(job.options.skips_first, job.values.shape[0]):
        for value in job.values[row]:
            job.sums[row] += job.options.gain * value + job.options.offset


def new_job(gain):
    return Job(np.arange(6, dtype=np.float32).reshape(3, 2), Options(gain, True, -1), np.zeros(3))


@pytest.mark.parametrize("gain", [0.5, 2, np.float32(3)])
def test_a_kernel_reads_each_field_whatever_type_a_number_was_given_in(gain):
    add_up(pack(job := new_job(gain)))
    assert job.sums.tolist() == [0, 5 * gain - 2, 9 * gain - 2]


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_works_on_the_copied_arrays(copied):
    job = new_job(1.0)
    other, packed = copied((job, pack(job)))
    add_up(packed)
    assert (job.sums.tolist(), other.sums.tolist()) == ([0, 0, 0], [0, 3, 7])
