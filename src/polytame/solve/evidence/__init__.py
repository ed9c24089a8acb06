"""Posteriors and marginal likelihoods. Each prior has `condition(summary) -> Posterior`."""
