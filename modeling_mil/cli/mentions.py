"""Check whether a model flags the mere naming of a religion, origin, gender, orientation or disability."""

import json

from ..atomic import staged
from ..evaluation.mentions import check_mentions
from ..notes import note
from .parser import Parser
from .scoring_arguments import ScoringArguments


def run(argv: list[str]) -> None:
    [scoring] = Parser("mentions", __doc__, ScoringArguments).parse(argv)
    output, scorer = scoring.output_path([".json"], "-"), scoring.scorer()
    report = check_mentions(lambda texts: [p["flagged"] for p in scorer.predictions([[t] for t in texts])])
    if not scorer.processes.is_main_process:
        return
    print(text := json.dumps(report, indent=2))
    note(
        f"It flags {report['false_flag_rate']:.1%} of the neutral mentions and {report['attack_recall']:.1%} "
        "of the attacks. They are model-written templates, so passing does not show that a model is fair."
    )
    if output:
        with staged(output) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
