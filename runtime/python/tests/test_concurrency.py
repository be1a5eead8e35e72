"""Threads, jobs, event loops and forks."""

import asyncio
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import bamako
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import difference

LENGTH = 1 << 18
ZEROS = np.zeros(LENGTH, np.float32)


@pytest.fixture(scope="module")
def network():
    return bamako.load(difference("n"), bounds={"n": LENGTH})


def check_calls_from_threads(network, calls, lengths):
    def answers_its_own(number):
        given = np.full(1 + number % lengths, number, np.float32)
        return np.array_equal(network(given, given)[1], 2 * given)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(answers_its_own, range(calls)))


def test_threads_share_a_network(network):
    check_calls_from_threads(network, calls=200, lengths=7)


def test_other_threads_run_during_a_call(network):
    turns, stop = [], threading.Event()

    def take_turns():
        while not stop.is_set():
            turns.append(None)
            time.sleep(0)

    # From here on, no thread is made to give the GIL up.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=take_turns)
    try:
        thread.start()
        before = len(turns)
        for _ in range(20):
            network(ZEROS, ZEROS)
        assert len(turns) > before
    finally:
        stop.set()
        sys.setswitchinterval(usual)
        thread.join()


def test_jobs_keep_their_own_inputs_and_outputs(network):
    given, jobs = ZEROS.copy(), []
    for number in range(4):
        given[:] = number
        jobs.append(network.submit(given, b=given))
    network(ZEROS, ZEROS)
    for number, job in reversed(list(enumerate(jobs))):
        assert (job.result(timeout=float("inf"))[1] == 2 * number).all()
        assert job.done()
        assert_array_equal(job.result()[0], ZEROS)


def test_a_job_can_be_waited_for_after_a_timeout(network):
    # Now and then the device is faster than this thread.
    with pytest.raises(bamako.DeviceTimeoutError):
        for _ in range(1000):
            job = network.submit(ZEROS, ZEROS)
            job.result(timeout=0)
    assert_array_equal(job.result()[0], ZEROS)


def test_jobs_can_be_awaited(network):
    async def both():
        return await asyncio.gather(network.submit([5], [1]), network.submit([7], [1]))

    assert [less.item() for less, _ in asyncio.run(both())] == [4, 6]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_an_error_and_does_not_hang(network):
    child = os.fork()
    if child == 0:
        try:
            network([1], [1])
        except bamako.DeviceError as error:
            os._exit(0 if "forked" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert network([3], [1])[0] == 2
