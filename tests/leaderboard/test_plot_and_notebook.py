from io import BytesIO

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import prefrank as pr

NAMES = [r"$\nosuchsymbol$", "<b>&</b>", "oak"]


@pytest.fixture(scope="module")
def games():
    return pr.read(pl.DataFrame({"a": NAMES[:2], "b": NAMES[1:], "wins_a": [7, 6], "wins_b": [3, 4]}))


def test_the_plot_has_the_scores_and_intervals_best_on_top(games):
    board = pr.BradleyTerry().fit(games)
    ax, table = board.plot(top=2, scale="elo", ax=Figure().subplots()), board.table(scale="elo").head(2)
    ax.figure.savefig(BytesIO())
    assert [label.get_text() for label in ax.get_yticklabels()] == NAMES[:2]
    assert ax.yaxis_inverted()
    assert ax.lines[0].get_xdata() == pytest.approx(table["score"].to_numpy())
    assert np.array(ax.collections[0].get_segments())[:, :, 0] == pytest.approx(
        table["low", "high"].to_numpy()
    )


@pytest.mark.may_warn("never meet")
def test_a_plot_of_groups_without_intervals(cases):
    from matplotlib import pyplot

    ax = pr.Borda().fit(pr.read(cases / "disconnected.csv")).plot()
    pyplot.close(ax.figure)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["group 1", "group 2"]
    assert "interval" not in ax.get_xlabel()


@pytest.mark.parametrize("top", [0, 1001, 2.5])
def test_a_plot_refuses_a_bad_length(games, top):
    with pytest.raises(pr.PrefrankError, match="top must be"):
        pr.Borda().fit(games).plot(top=top)


def test_a_notebook_gets_escaped_names_and_no_empty_columns(games):
    html = pr.Borda().fit(games)._repr_html_()
    assert "<td>&lt;b&gt;&amp;&lt;/b&gt;</td>" in html
    assert "<th>rank</th><th>item</th><th>score</th><th>games</th></tr>" in html


@pytest.mark.may_warn("never meet")
def test_a_notebook_gets_the_warnings(cases):
    assert "never meet" in pr.Borda().fit(pr.read(cases / "disconnected.csv"))._repr_html_()
