"""Which method ranks this evidence best: splits, metrics and tuning."""
