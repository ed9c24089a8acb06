"""The Explainable Boosting Machine and LightGBM."""

import numpy as np
import pandas as pd
from problems.problem import Problem


def boosting_machine(problem: Problem, outer_bags: int = 2, **options):
    """An estimator of the problem's family."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    if problem.family in ("binomial", "multinomial"):
        return ExplainableBoostingClassifier(outer_bags=outer_bags, **options)
    objective = "poisson_deviance" if problem.family == "poisson" else "rmse"
    return ExplainableBoostingRegressor(outer_bags=outer_bags, objective=objective, **options)


def light_boosting(problem: Problem):
    """LightGBM with its defaults, and text as categories."""
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    if problem.family in ("binomial", "multinomial"):
        model = LGBMClassifier(verbose=-1, n_jobs=1)
    else:
        objective = "poisson" if problem.family == "poisson" else "l2"
        model = LGBMRegressor(objective=objective, verbose=-1, n_jobs=1)
    return make_pipeline(FunctionTransformer(_with_categories), model)


def _with_categories(table: pd.DataFrame) -> pd.DataFrame:
    text = dict.fromkeys(table.select_dtypes(exclude="number"), "category")
    return table.astype(text).set_axis(np.arange(table.shape[1]).astype(str), axis=1)
