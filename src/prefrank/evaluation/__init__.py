"""Which method ranks this evidence best: splits, metrics and tuning."""

from prefrank.evaluation.result import Evaluation
from prefrank.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]
