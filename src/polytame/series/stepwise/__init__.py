"""`pt.stepwise`: regression one coefficient at a time."""
