"""The shapes of choices from a set, each against the table with a row for each option."""

import pytest

import prefrank as pr


def options(source, *names, **more):
    return sorted(pr.read(source, **more).table().select(*names, "chosen").rows())


def test_a_row_for_each_option_needs_no_known_header(file):
    rows = [
        f"{who},{nth},{item},{pick}"
        for who in range(4)
        for nth in (1, 2)
        for item, pick in zip("xyz", (1, 0, -1), strict=True)
    ]
    choices = pr.read(file("nr,satz,thema,wert/" + "/".join(rows)))
    assert repr(choices) == "<8 choices among 3 items by 4 users>"


def test_a_best_and_a_worst_by_name_or_by_position_in_sets_of_any_size(file):
    expected = [("w", 0), ("x", -1), ("x", 1), ("y", 0), ("y", 1), ("z", -1), ("z", 0)]
    for first, second in (("x,z", "y,x"), ("1,3", "2,1")):
        assert (
            options(
                file(f"Item1,Item2,Item3,Item4,BestItem,WorstItem/x,y,z,w,{first}/x,y,z,,{second}"), "item"
            )
            == expected
        )


def test_a_task_whose_pick_was_not_shown_is_a_bad_row(file):
    with pytest.raises(pr.PrefrankError, match="line 12: the task has no pick"):
        pr.read(file("Item1,Item2,Item3,Best" + "/x,y,z,x" * 10 + "/x,y,z,w"))


@pytest.mark.parametrize(
    "text",
    [
        "choice,id,pf1,pf2,cl1,cl2/2,7,5,9,0,1/1,7,6,8,1,1",
        "id,choice,pf_A,cl_A,pf_B,cl_B/7,B,5,0,9,1/7,A,6,1,8,1",
    ],
)
def test_numbered_attributes_are_offered_and_read(file, text):
    with pytest.raises(pr.PrefrankError, match="\n  --covariate pf --covariate cl\n"):
        pr.read(file(text))
    assert options(file(text), "pf", "cl", covariates=["pf", "cl"]) == [
        (5, 0, 0),
        (6, 1, 1),
        (8, 1, 0),
        (9, 1, 1),
    ]


def test_a_pick_beyond_the_options_is_none_and_has_a_constant(file):
    path = file("choice,pf1,pf2,cl1,cl2/1,5,9,0,1/2,6,8,1,1/3,7,7,0,1")
    found = options(path, "none", "pf", covariates=["pf"])
    assert (found[-3:], len(found)) == ([(1, 0, 0), (1, 0, 0), (1, 0, 1)], 9)


@pytest.mark.may_warn("bad row")
def test_rows_that_name_no_task_can_be_skipped(file):
    assert len(pr.read(file("task,item,chosen/1,x,1/1,y,0/,x,1"), skip_bad_rows=True)) == 1


def test_options_that_are_named_in_the_headers_are_the_items(file):
    path = file("mode,price.bus,price.car,price.air/bus,1,2,3/car,1,2,3/air,1,2,4")
    assert options(path, "item", "price", covariates=["price"])[:3] == [
        ("air", 3, 0),
        ("air", 3, 0),
        ("air", 4, 1),
    ]


def test_the_columns_that_vary_within_a_task_are_offered(file):
    rows = [
        f"{task},{nth},{task % 2},{5 + task + nth},{'ab'[task * nth % 2]},{int(nth == 1)}"
        for task in range(9)
        for nth in (1, 2)
    ]
    with pytest.raises(pr.PrefrankError, match="\n  --covariate price --covariate colour\n"):
        pr.read(file("task,alt,age,price,colour,chosen/" + "/".join(rows)))


def test_qualtrics_export_in_either_coding(file):
    path = file(
        "ResponseID,Q1_1,Q1_2,Q1_3,Q1_4,DO-Q-Q1/ResponseID,Pick-oak,Pick-elm,Pick-ash,Pick-yew,Order"
        "/{'ImportId': 'id'},{},{},{},{},{}/R_1,2,,1,,3|1|2/R_2,,,,,4|1|2"
    )
    with pytest.warns(pr.PrefrankWarning, match="--outcomes 1=best,2=worst"):
        assert options(path, "item") == [("ash", -1), ("elm", 0), ("oak", 1)]
    assert options(path, "item", outcomes="1=best,2=worst") == [("ash", 1), ("elm", 0), ("oak", -1)]


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("best-worst-issues.csv", "<4,550 choices among 13 items by 350 users>"),
        ("yogurt.csv", "<2,412 choices among 4 items by 100 users>"),
    ],
)
def test_public_surveys_need_no_options(data, name, summary):
    assert repr(pr.read(data / "surveys" / name)) == summary
