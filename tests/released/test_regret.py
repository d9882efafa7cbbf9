"""A store of the `regret` experiment from before it gained parameters.

Release 0.1.0 wrote the folder regret, which must never be written again, with:
jaxlearn run regret --seeds 16 --block-size 16 --set horizon=300 --grid policy=exp3,thompson,ucb1
"""

import pytest

from jaxlearn import sweep
from jaxlearn.experiments.regret import trial
from tests.released.test_stores import copy_of, stored_rows
from tests.sweep.support import files

pytestmark = pytest.mark.usefixtures("unoptimised")


def regret(key):
    """Stands for the store, which is found by a trial's name."""


def test_it_resumes_and_grows_but_takes_no_new_parameter(tmp_path):
    copy_of(regret, tmp_path)
    before, options = files(tmp_path), {"out": tmp_path, "name": "regret", "workers": 1}
    with pytest.raises(ValueError, match="before there was a parameter 'delay'"):
        sweep.run(trial, seeds=16, params={"horizon": 300, "delay": 2}, **options)
    assert files(tmp_path) == before

    grid = {"policy": ["exp3", "moss"]}
    larger = sweep.run(trial, seeds=32, params={"horizon": 300}, grid=grid, **options)
    assert larger.timing.blocks_run == 3
    old = stored_rows(regret)[["policy", "seed", "regret"]]
    assert len(old.merge(sweep.load(tmp_path).to_pandas())) == len(old) == 48
    again = sweep.replay(trial, 20, params={"horizon": 300, "policy": "moss"}, out=tmp_path)
    assert again.stored and not again.differing
