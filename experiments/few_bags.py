"""Whether the starter is a better start than its bare encoder, when there are few bags."""

from .cells import difference
from .claims import LEVELS
from .tables import Cells, markdown

RECIPE = "few-bags"
STARTER = "starter"
READING = "label_free"


def few_bags_table(cells: Cells) -> str:
    starts = {key.method: cell for key, cell in sorted(cells.items()) if key.recipe == RECIPE}
    rows = []
    for start, cell in starts.items():
        figures = [cell.shown(level, reading=READING) for level in LEVELS]
        figures.append(cell.shown("instance_auc", "counted_once", READING))
        leads = [
            "{:+.3f} to {:+.3f}".format(*difference([starts[STARTER]], [cell], level, READING))
            if STARTER in starts and start != STARTER
            else ""
            for level in LEVELS
        ]
        rows.append([start, len(cell.tests), *figures, *leads])
    header = ["start", "seeds", "bag F1", "instance F1", "instance AUC"]
    return markdown([*header, "the starter's lead: bag F1", "instance F1"], rows)
