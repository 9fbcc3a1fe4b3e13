"""Random whole programs, with functions, classes, globals and callbacks, give NumPy's answers as one fused call.

The default run is seeded and short. ND4JPY_RANDOM_STEPS=1000000 goes on, from a fresh seed, until that many steps have
been checked. ND4JPY_RANDOM_SEED starts from the seed that a failure names.
"""

import os
import subprocess
import sys
from copy import deepcopy
from functools import partial
from itertools import count
from pathlib import Path
from random import Random, randrange

import pytest
from program_mixes import ARITHMETIC, LONG_RUN, ROWS, VIEWS, WRITES, new_program
from programs import Step, first_difference, quiet
from whole_program_writer import WholeWriter
from whole_programs import check, observed, run, run_fused, source_of

from nd4jpy._executioner import counters

MAKING = ["factory", "fill", "grid", "convert", "convert", "scalar", "scalar", "alias"]
HOLDING = ["container", "instance", "instance", "suspended", "foreign", "foreign", "use", "use"]
CONTROL = ["loop", "loop", "callback", "callback", "interruption", "mistake", "mask", "read"]
MIXES = [ARITHMETIC + MAKING * 2, ARITHMETIC + HOLDING * 2, ARITHMETIC + CONTROL * 2,
         *(kinds + MAKING + HOLDING + CONTROL for kinds in (ROWS, VIEWS, WRITES))]  # fmt: skip


def written(seed):
    random = Random(seed)
    writer, tuning = new_program(random, WholeWriter)
    for _ in range(random.choice([1, 2, 3])):
        writer.write(random.choice(MIXES), random.randint(5, 25))
    return writer, tuning


@pytest.fixture(autouse=True)
def no_warnings():
    with quiet():
        yield


def test_whole_programs_agree_with_numpy():
    first = int(os.environ.get("ND4JPY_RANDOM_SEED", randrange(2**32) if LONG_RUN else 0))
    steps, passes = 0, []
    for seed in count(first):
        writer, tuning = written(seed)
        before = counters.passes
        try:
            check(writer.steps, seed, partial(run_fused, tuning=tuning))
        except AssertionError as failure:
            raise AssertionError(f"ND4JPY_RANDOM_SEED={seed}, with tuned(**{tuning}):\n{failure}") from None
        if tuning.get("small_size") == 0:
            passes.append(counters.passes - before)
        steps += writer.written
        if steps >= (LONG_RUN or 20_000):
            break
    print(f"{steps} steps checked in {seed + 1 - first} programs, with {sum(passes)} passes")
    assert sum(map(bool, passes)) > 0.9 * len(passes)
    assert sum(passes) > 5 * len(passes)


def test_the_layout_does_not_change_what_the_steps_compute():
    """Otherwise the guards, which were checked step by step, would say nothing about the module."""
    for seed in range(150):
        writer, _ = written(seed)
        expected = list(writer.model.seen)
        for name, value in sorted(writer.model.names.items()):
            expected += observed(name, value)
        outcome = run(source_of(writer.steps, seed))
        del outcome[len(writer.model.seen)]  # the dictionary of results itself
        assert first_difference(expected, outcome[: len(expected)]) is None, seed


def test_a_seed_gives_the_same_program_in_another_process():
    here = Path(__file__).parent
    code = (f"import sys; sys.path[:0] = {[str(path) for path in (here, here.parent, here.parents[1])]}\n"
            "from test_whole_programs import *\n"
            "with quiet(): print(*(source_of(written(seed)[0].steps, seed) for seed in range(20)))")  # fmt: skip
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True,
                           env=os.environ | {"PYTHONHASHSEED": "random"})  # fmt: skip
    assert other.stdout == " ".join(source_of(written(seed)[0].steps, seed) for seed in range(20)) + "\n"


def test_a_lost_write_is_reported_with_the_shortest_program():
    def on_a_copy(main):
        return lambda **names: main(**deepcopy(names))

    lines = ["a1 = data(1, (5,), 'int32')", "a2 = a1 * 2", "a1 += 1", "a3 = a2 - 1"]
    steps = [Step(line, argument="data" in line) for line in lines]
    with pytest.raises(AssertionError, match="argument a1") as failure:
        check(steps, None, partial(run, call=on_a_copy))
    assert "a2" not in str(failure.value)
