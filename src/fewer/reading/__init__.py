"""Files and frames to typed columns, and typed columns to a selection problem.

    table = read("churn.csv", ReadOptions())      # `formats` splits it into cells, and `kinds` types them
    dataset = prepare(table, "Churn")             # `preparing` chooses the target and the candidates
    recipe = make_recipe(dataset, features)       # plain data, fit for JSON
    replay(recipe, "next.csv").frame              # the same columns of the next file

`columns`, `encoding`, `encoder` and `target` stand apart from that trip: they serve any X and y of a selector.
"""

from fewer.reading.model import Column, Table
from fewer.reading.notices import Notice
from fewer.reading.options import ReadOptions
from fewer.reading.preparing.dataset import Dataset, prepare
from fewer.reading.recipe import load_like, make_recipe, replay
from fewer.reading.sources import read

__all__ = [
    "Column",
    "Dataset",
    "Notice",
    "ReadOptions",
    "Table",
    "load_like",
    "make_recipe",
    "prepare",
    "read",
    "replay",
]
