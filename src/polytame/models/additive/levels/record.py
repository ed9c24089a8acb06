"""The covariance of many levels in a model file."""

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.functions.space import size_of
from polytame.io.model_file.packing import packed
from polytame.io.model_file.schema import Record, require
from polytame.models.additive.levels.covariance import LevelCovariance, rooted


def covariance_record(covariance: LevelCovariance) -> Record:
    arrays = {name: packed(value) for name, value in vars(covariance).items() if name != "column"}
    return {"column": covariance.column, **arrays}


def check_covariance(
    function: Function, root: Array, absorbed: tuple[LevelCovariance, ...]
) -> None:
    space, outputs = function.space, len(function.coefficients)
    require(root.shape[:-1] == (outputs, 1 + size_of(rooted(space, absorbed))), "root")
    require(len({each.column for each in absorbed}) == len(absorbed), "absorbed")
    for each in absorbed:
        blocks = [block for block in space.blocks or () if block.columns == (each.column,)]
        require([k for k, block in enumerate(blocks) if block.is_table] == [0], "absorbed")
        shape = (outputs, space.inputs[each.column].shares.size)
        require(each.loadings.shape[:-1] == each.own.shape == shape, "absorbed")
        require(each.conditional.shape == shape and each.unseen.shape == (outputs,), "absorbed")
        require(each.loadings.shape[2] <= root.shape[2], "absorbed")
        require(min(each.own.min(), each.conditional.min(), each.unseen.min()) >= 0, "absorbed")
