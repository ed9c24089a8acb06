"""The Explainable Boosting Machine."""

from problems.problem import Problem


def boosting_machine(problem: Problem, **options):
    """An estimator of the problem's family, with two bags."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    if problem.family in ("binomial", "multinomial"):
        return ExplainableBoostingClassifier(outer_bags=2, **options)
    objective = "poisson_deviance" if problem.family == "poisson" else "rmse"
    return ExplainableBoostingRegressor(outer_bags=2, objective=objective, **options)
