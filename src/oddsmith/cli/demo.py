"""`oddsmith demo`: the main job, on real data that needs no download."""

from pathlib import Path

from oddsmith.cli import options
from oddsmith.cli.fit import Output, report_beside, summarise, write
from oddsmith.cli.output import showing_progress
from oddsmith.files import check_outputs

_STORY = """\
Which of 569 breast tumours are malignant, from 30 measurements of their cells?
(Wolberg, Street and Mangasarian, University of Wisconsin.) Say that a miss costs 20 false alarms.
With these rows in a file of your own, this would be:

  oddsmith fit tumours.csv --target diagnosis --positive malignant --cost-miss 20 --cost-false-alarm 1
"""


def command(output: Output = Path("demo.json"), seed: options.Seed = 0, json: options.Json = False) -> None:
    """Fit, check and report on built-in data.

    Example:
      oddsmith demo
    """
    from oddsmith.estimators.datasets import breast_cancer
    from oddsmith.workflow.fit import fit

    report = report_beside(output)
    check_outputs([output, report], [])
    if not json:
        print(_STORY)
    with showing_progress():
        model = fit(
            breast_cancer(), "diagnosis", positive="malignant", cost_miss=20, cost_false_alarm=1, seed=seed
        )
        write(model, output, report)
    summarise(model, [output, report], json)
