"""A child must not inherit a lock that another thread had taken."""

import threading

from processes import holds_in_a_child, isolated

import nd4jpy as nd


def holds_beside(work, condition):
    """Whether it holds in a child that is forked while `work(pause)` has paused in another thread."""
    paused, forked = threading.Event(), threading.Event()
    threading.Thread(target=work, args=(lambda: (paused.set(), forked.wait()),)).start()
    try:
        return paused.wait(60) and holds_in_a_child(condition)
    finally:
        forked.set()


@isolated
def test_the_shared_random_generator():
    def draw(pause):
        with nd.get_random().bit_generator.lock:  # as NumPy does while it fills an array
            pause()

    assert holds_beside(draw, lambda: nd.rand(3).shape == (3,))
