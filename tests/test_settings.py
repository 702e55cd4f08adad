import numpy as np
import pytest

import prefrank as pr
from prefrank.core.methods import METHODS, method_class


def test_typed_settings_become_values():
    texts = {"Min-Overlap": " 4", "weighted": "TRUE", "aggregate": "Pivot"}
    assert pr.MultiRank.from_text(texts) == pr.MultiRank(min_overlap=4, weighted=True, aggregate="pivot")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"neighbours": "3"}, 'no setting "neighbours". It has: neighbors'),
        ({"neighbors": "0"}, r"whole number \(at least 1\)"),
        ({"neighbors": "2.5"}, "whole number"),
        ({"neighbors": "1" + "0" * 30}, "whole number"),
        ({"weighted": "maybe"}, "true or false"),
        ({"agreement": "some"}, "all or disjoint"),
    ],
)
def test_a_bad_setting_says_what_is_allowed(texts, message):
    with pytest.raises(pr.PrefrankError, match=message):
        pr.MultiRank.from_text(texts)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), True, "3", None])
def test_a_number_must_be_a_finite_number(value):
    with pytest.raises(pr.PrefrankError, match="damping must be a number"):
        pr.ItemMean(damping=value)


def test_numpy_numbers_become_plain_ones():
    assert type(pr.MultiRank(neighbors=np.int32(3)).neighbors) is int


def test_a_misspelt_method_gets_a_suggestion():
    with pytest.raises(pr.PrefrankError, match="Did you mean multirank"):
        method_class("multi-rank")


@pytest.mark.parametrize("name", METHODS)
def test_every_method_is_public_under_its_name_and_its_grid_is_valid(name):
    method = method_class(name)
    assert method.name == name
    assert method.__name__ in pr.__all__
    for setting, values in method.grid.items():
        assert [getattr(method(**{setting: value}), setting) for value in values] == list(values)


def test_every_public_name_imports():
    assert [getattr(pr, name).__name__ for name in pr.__all__] == pr.__all__
