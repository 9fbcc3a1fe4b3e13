"""Random programs give NumPy's answers queued, op by op, as a fused body, and interpreted from their descriptors.

The default run is seeded and short. ND4JPY_RANDOM_STEPS=1000000 goes on, from fresh seeds, until that many steps
have been checked. A step is a line of a program other than `del`.
"""

from random import Random

import pytest
from conftest import TINY
from program_mixes import EVERYTHING, LONG_RUN, ROWS, SHARING, VIEWS, WRITES, new_program
from program_writer import Writer, variant
from programs import Step, check, quiet, run_in_numpy

hypothesis = pytest.importorskip("hypothesis")
stateful = pytest.importorskip("hypothesis.stateful")
strategies = hypothesis.strategies

# Hypothesis chooses the kinds and lengths of the stretches. Drawing each operand from it too is ten times slower.
seeds, lengths = strategies.integers(0, 2**32), strategies.integers(5, 40)


class Programs(stateful.RuleBasedStateMachine):
    steps_checked = 0
    writer = None

    @stateful.initialize(seed=seeds)
    def begin(self, seed):
        self.random = Random(seed)
        self.writer, self.tuning = new_program(self.random, Writer)

    def extend(self, kinds, length):
        with quiet():
            self.writer.write(kinds, length)

    @stateful.rule(length=lengths)
    def reduce_and_broadcast_back(self, length):
        self.extend(ROWS, length)

    @stateful.rule(length=lengths)
    def compute_on_views(self, length):
        self.extend(VIEWS, length)

    @stateful.rule(length=lengths)
    def write_in_place(self, length):
        self.extend(WRITES, length)

    @stateful.rule(length=lengths)
    def share_memory_with_numpy(self, length):
        self.extend(SHARING, length)

    @stateful.rule(length=lengths)
    def mix_everything(self, length):
        self.extend(EVERYTHING, length)

    def teardown(self):
        if self.writer is not None:
            with quiet():
                check(self.writer.steps, self.writer.model, self.tuning)
                if self.random.random() < 0.4:  # while the plans of the first are still cached
                    check(*variant(self.writer.steps, self.random), self.tuning)
            Programs.steps_checked += self.writer.written


def test_random_programs_agree_with_numpy():
    settings = hypothesis.settings(
        max_examples=200, stateful_step_count=4, deadline=None, database=None, derandomize=not LONG_RUN,
        phases=[hypothesis.Phase.generate], suppress_health_check=list(hypothesis.HealthCheck),
    )  # fmt: skip
    stateful.run_state_machine_as_test(Programs, settings=settings)
    while Programs.steps_checked < LONG_RUN:
        stateful.run_state_machine_as_test(Programs, settings=settings)
    print(f"{Programs.steps_checked} steps checked")
    assert Programs.steps_checked > 5000


def test_a_wrong_answer_is_reported_with_the_shortest_program():
    lines = ["a1 = own(data(1, (5,), 'int32'))", "a2 = a1 * 2", "a3 = a1 + (type(a1) is np.ndarray)", "a4 = a2 - 1"]
    steps = [Step(line) for line in lines]
    with pytest.raises(AssertionError, match="a3 at the end differs") as failure:
        check(steps, run_in_numpy(steps), TINY)
    assert [line for line in lines if line in str(failure.value)] == [lines[0], lines[2]]
