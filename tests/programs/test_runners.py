"""The user's code fuses when a framework calls it."""

import json

from commands import nd4jpy, write

CHECKS = """
    import unittest, numpy as np
    class Checks(unittest.TestCase):
        def test_sum(self):
            assert (np.exp(np.linspace(0, 1, 100_000)) * 2).sum() > 0
    unittest.main()
"""


def test_the_tests_that_unittest_finds_are_fused(tmp_path):
    assert nd4jpy(tmp_path, "explain", "--json", "report.json", write(tmp_path, CHECKS)).returncode == 0
    lines = json.loads((tmp_path / "report.json").read_text())["lines"]
    assert [line["line"] for line in lines if line["fused"]] == [4]
