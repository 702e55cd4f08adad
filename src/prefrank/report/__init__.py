"""Results as single HTML pages that need no network."""

from prefrank.report.evaluation import evaluation_page
from prefrank.report.leaderboard import leaderboard_page
from prefrank.report.recommendations import recommendations_page
from prefrank.report.seasons import simulation_page

__all__ = ["evaluation_page", "leaderboard_page", "recommendations_page", "simulation_page"]
