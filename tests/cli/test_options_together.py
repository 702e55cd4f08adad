"""Options and shapes of file that meet in one command."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr

LOG = "date,team,opponent,venue,gf,ga\n2024-01-01,oak,elm,Away,3,1\n2024-01-01,elm,oak,Home,1,3\n"
TO_COME = "2024-02-02,oak,elm,Home,,\n2024-02-02,elm,oak,Away,,\n"


@pytest.mark.filterwarnings("ignore::prefrank.PrefrankWarning")
@pytest.mark.parametrize(
    ("fixtures", "most"),
    [
        ("date,team,opponent,venue\n" + TO_COME.replace(",,", ""), 6),
        ("date,team,opponent\n2024-02-02,oak,elm\n2024-02-02,elm,oak\n", 6),
        ("team,opponent,venue\noak,elm,Home\nelm,oak,Away\n", 6),
        ("team,opponent,venue\noak,elm,Home\nelm,oak,Home\n", 9),
        ("home,away\noak,elm\nelm,oak\n", 9),
    ],
)
def test_a_fixture_in_the_logs_of_both_teams_is_played_once(run, fixtures, most):
    Path("log.csv").write_text(LOG)
    Path("rest.csv").write_text(fixtures)
    assert run("simulate log.csv rest.csv --method bradley-terry").table()["high"][0] == most
    assert pr.BradleyTerry().fit("log.csv").simulate("rest.csv")["high"][0] == most
    assert len(run("predict log.csv rest.csv").table()) == 2


def test_so_is_an_unplayed_row_of_both_logs(run):
    Path("log.csv").write_text(LOG + TO_COME)
    assert run("simulate log.csv --method bradley-terry").table()["high"][0] == 6


def test_a_game_that_has_a_result_is_not_played_again_the_other_way_round(run):
    Path("log.csv").write_text(LOG)
    Path("rest.csv").write_text("date,a,b\n2024-01-01,oak,elm\n2024-02-02,oak,elm\n")
    assert run("simulate log.csv rest.csv --method bradley-terry").table()["high"][0] == 6


def test_a_board_without_the_seasons_games_gives_no_table(run):
    Path("games.csv").write_text("a,b,outcome\noak,elm,a\noak,elm,tie\nelm,oak,a\n")
    Path("rest.csv").write_text("a,b\noak,elm\n")
    assert run("simulate games.csv rest.csv").table()["points"].to_list() == [4, 4]
    assert "needs the draws too" in run("simulate games.csv rest.csv --set ties=drop").err
    assert "fit them with -c user=" in run("simulate votes.csv rest.csv").err


def test_totals_in_the_logs_of_both_teams_count_once(run):
    rows = [f"t{a},t{b},{a + 1},{b + 1}\n" for a in range(4) for b in range(4) if a != b]
    Path("totals.csv").write_text("team,opponent,won,lost\n" + "".join(rows))
    table = run("leaderboard totals.csv -c a=team -c b=opponent -c wins_a=won -c wins_b=lost").table()
    assert table["games"].to_list() == [18, 16, 14, 12]


def test_the_winners_venue_gives_the_home_side_its_advantage(run):
    games = pl.DataFrame(
        [("oak", "elm", "H")] * 5
        + [("elm", "oak", "H")] * 4
        + [("oak", "elm", "A"), ("elm", "oak", "A")] * 2,
        ["winner", "loser", "at"],
        orient="row",
    )
    games.write_csv("winners.csv")
    games.with_columns(at=pl.col("at") == "A").write_csv("flags.csv")
    Path("hosts.csv").write_text("home,away,wins_a,wins_b\noak,elm,5,2\nelm,oak,4,2\n")
    Path("next.csv").write_text("home,away\nelm,oak\n")
    expected = run("predict hosts.csv next.csv").table()
    assert expected["win"][0] > 0.55
    assert_frame_equal(run("predict winners.csv next.csv -c neutral=at").table(), expected)
    assert '"at" is not used' in run("leaderboard flags.csv -c neutral=at").err


def test_fixtures_are_filtered_and_skipped_as_the_games_are(run):
    Path("games.csv").write_text("home,away,outcome,cup\noak,elm,a,x\nelm,oak,a,y\noak,elm,b,z\n")
    Path("rest.csv").write_text("home,away,cup,weight\noak,elm,x,2\nelm,oak,z,1\nelm,,x,1\n")
    done = run("predict games.csv rest.csv --where cup=x --where cup=y --skip-bad-rows")
    assert done.table().select("home", "cup").rows() == [("oak", "x")]
    assert 'Not used: "weight"' in done.err
    assert 'No row of rest.csv has "y"' in run("predict games.csv rest.csv --where cup=y").err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("leaderboard league.csv --title Ours", "--title is not used"),
        ("recommend ratings.csv --method popular --title Ours", "--title is not used"),
        ("leaderboard bikes.csv --covariate price --scale elo", "a table of items are not used"),
        ("leaderboard league.csv --proxy league.csv --at 2022-06-01", "do not apply to the proxy"),
        ("compare ratings.csv f01 f02 --user u001 --level 0.5", "--level, features"),
        ("next --items titles.csv --method elo", "nothing is read or fitted"),
        ("evaluate league.csv --method borda --repeats 1 --k 3", "--k is not used"),
    ],
)
def test_an_option_with_no_effect_is_named(run, line, said):
    assert said in run(line).err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("leaderboard m.prefrank --new league.csv --covariate rest", "fitted without --covariate rest"),
        ("predict m.prefrank league.csv --by season", "fitted without --by season"),
        ("fit m.prefrank --new league.csv --target-event buy -o n.prefrank", "--target-event cannot change"),
        ("fit league.csv --proxy m.prefrank --target-event buy -o n.prefrank", "leave out --target-event"),
    ],
)
def test_what_a_saved_board_cannot_take_is_refused(run, line, said):
    run("fit league.csv -o m.prefrank")
    done = run(line)
    assert (done.status, said in done.err) == (2, True)
