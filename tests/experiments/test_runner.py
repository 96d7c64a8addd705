import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from datasets_scripts.bag_records import Message
from experiments.__main__ import RESULTS, main
from experiments.papers import runner, scoring, tricks
from experiments.papers.cells import Cell, Key, difference, gather, read_results
from experiments.papers.claims import Comparison, weakest_finding
from experiments.papers.default_recipe import recipe_table
from experiments.papers.grid import read_grid
from experiments.papers.simulation import Platform
from experiments.papers.stress import draw_stress, stress_aucs, stress_table
from experiments.report import PART, filled_page, write_report
from modeling_mil.errors import InputError
from tests import toys
from tests.model.plain_heads import FUSIONS

PAGE = toys.ROOT / "docs/results.md"
GRIDS = toys.ROOT / "experiments/grids"


@pytest.mark.parametrize("path", [PAGE, toys.ROOT / "README.md"])
def test_the_tables_are_not_stale(path):
    page = path.read_text(encoding="utf-8")
    assert filled_page(page, RESULTS) == page, "run `python -m experiments report`"


def test_the_readme_has_no_figure_but_generated_ones_and_the_speeds_of_the_manual():
    readme, speeds = (
        (toys.ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/performance.md")
    )
    written = " ".join(PART.sub("", readme).split())
    assert not re.findall(r"\b0\.\d+|\d%", written)
    claimed = re.findall(r"[\d.,]+ times", written)
    assert claimed and all(claim in " ".join(speeds.split()) for claim in claimed)


def test_each_committed_result_is_a_run_of_a_committed_grid():
    runs = {run.name: run.settings for grid in GRIDS.glob("*.json") for run in read_grid(grid)}
    for path in RESULTS.glob("*.json"):
        assert json.loads(path.read_bytes())["settings"] == runs[path.stem]


@pytest.mark.parametrize(("grid", "seeds"), [("minilm", [42]), ("paper", range(42, 47))])
def test_the_grids_cover_every_head_on_every_dataset(grid, seeds):
    cells = {
        (run.settings["dataset_name"], run.method, run.settings["seed"])
        for run in read_grid(GRIDS / f"{grid}.json")
    }
    assert cells >= {(d, f, s) for d in ("olid_bags", "minor", "toxichat") for f in FUSIONS for s in seeds}


def test_a_grid_runs_resumes_and_fills_the_page(mil, toy_sources, encoder_dir, monkeypatch):
    scoring.sets_to_test.cache_clear()
    settings = {
        "model_name_or_path": str(encoder_dir),
        "learning_rate": 3e-3,
        "max_steps": 12,
        "bf16": False,
        "consistent_flags": False,
    }
    blocks = [
        {
            "dataset_name": "olid",
            "fusion": "supervised",
            "max_steps": 60,
            "output_dir": "runs/annotator",
            "transfer_to": ["toxichat"],
        },
        {"fusion": "mutual_attention", "transfer_to": ["toxichat", "minor"]},
        {"fusion": "mutual_attention", "dataset_name": "toxichat_relabelled"},
        {
            "dataset_name": "olid",
            "dataset_config_name": "a",
            "model_name_or_path": "none",
            "positive_weight": [None, "10"],
        },
        {"fusion": "mutual_attention", "fusion_settings": [{"lam": 0.2}, {"lam": 0.4}]},
    ]
    Path("grid.json").write_text(
        json.dumps({"recipe": "tiny", "settings": settings, "blocks": blocks}), encoding="utf-8"
    )
    command = ["run", "grid.json", "--results_dir", "results"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(runner, "score_model", lambda *_: 1 / 0)
        main(command)
    annotator = Path("runs/experiments/tiny/runs/annotator/model.safetensors")
    trained_at = annotator.stat().st_mtime_ns
    assert main(command) == 0 and annotator.stat().st_mtime_ns == trained_at
    monkeypatch.setattr(runner, "_result", None)
    assert main(command) == 0

    cells = gather(read_results(Path("results")))
    [test] = cells[Key("tiny", "olid_bags", "olid_bags", "mutual_attention")].tests
    model = "runs/experiments/tiny/runs/tiny-olid_bags-mutual_attention-seed42"
    figures = []
    for draw in range(scoring.DRAWS):
        mil("build", "olid_bags", "--draw", draw)
        figures.append(json.loads(mil("evaluate", "olid_bags", "--model", model, "--precision", "fp32").out))
    for metric in scoring.METRICS:
        assert test["paper"]["standard"][metric] == pytest.approx(figures[0][metric], abs=1e-4)
        assert test["paper"]["mean_of_draws"][metric] == pytest.approx(
            np.mean([f[metric] for f in figures]), abs=1e-4
        )
    assert test["label_free"]["mean_of_draws"]["disagreement"] == 0

    page = Path("results.md")
    page.write_bytes(PAGE.read_bytes())
    write_report(page, Path("results"))
    text = page.read_text(encoding="utf-8")
    assert f"| tiny | OLID-bags | 0.8 | {test['paper']['mean_of_draws']['bag_f1']:.3f} |" in text
    assert "hurts | tiny | OLID-bags | **" in text and "transfer | tiny | ToxiChat | **" in text
    assert "| tiny | the annotator itself" in text
    assert "| tiny | A | `snn weight=10` | 1 | 0.7523 |" in text and "| tiny | OLID A, at 0.5 | **" in text
    assert Path("lambda.png").read_bytes().startswith(b"\x89PNG")


def test_simulated_threads_have_the_shares_asked_for():
    tweets = [Message(str(n), f"{'clown' if n % 2 else 'hi'} {n}", n % 2) for n in range(40)]
    threads = Platform(size=5, reports=50, false=0.2, unreported=0.75).threads(tweets, share=1)
    kinds = Counter((any("clown" in text for text in t["texts"]), t["label"]) for t in threads)
    assert kinds == {(True, 1): 40, (False, 1): 10, (True, 0): 120, (False, 0): 500}
    assert {(*thread, len(thread["texts"])) for thread in threads} == {("texts", "label", 5)}


def test_the_recipes_table_averages_the_seeds_of_each_change():
    run = {"recipe": "search", "method": "mean pooling", "dataset": "toxichat"}
    results = [run | {"validation": {"instance_auc": auc, "bag_auc": 0.5}} for auc in (0.8, 0.9)]
    measured = [row for row in recipe_table(results).splitlines() if "0." in row]
    assert measured == ["| mean pooling | not run | 0.850 / 0.500 |"]


def test_new_bags_lose_only_what_a_clear_bag_vouches_for():
    bags = [(["hi", "gg"], 0), (["hi", "clown", "team"], 1), (["gg"], 1)]
    made = tricks.new_bags([{"texts": texts, "label": label} for texts, label in bags])
    assert [bag["texts"] for bag in made] == [["hi", "gg"], ["clown", "team"], ["gg"]]


def test_layerwise_rates_fall_from_the_head_to_the_embeddings():
    model = toys.new_model()
    groups = tricks.layerwise_optimizer(model).param_groups
    rates = {id(weight): group["lr"] for group in groups for weight in group["params"]}
    assert len(rates) == len(list(model.parameters()))
    assert rates[id(model.head.classifier.weight)] == 1e-4
    depth = model.encoder.config.num_hidden_layers
    assert rates[id(model.get_input_embeddings().weight)] == pytest.approx(1e-4 * 0.75**depth)


def test_stress_is_set_against_clean_threads_with_as_many_reports():
    runs = [({}, 0.8), ({}, 0.9), ({"size": 32}, 0.82), ({"false": 0.2, "reports": 50}, 0.6)]
    results = [
        {
            "recipe": "stress",
            "settings": {"simulate": platform},
            "tests": {"olid": {"label_free": {"counted_once": {"instance_auc": auc}}}},
        }
        for platform, auc in runs
    ]
    aucs = stress_aucs([*results, {"recipe": "another"}])
    assert stress_table(aucs).splitlines()[2:] == [
        "| 8 | 50 | 20% |  | 0.600 |  |",
        "| 8 | 900 |  |  | 0.850 |  |",
        "| 32 | 900 |  |  | 0.820 | -0.030 |",
    ]
    draw_stress(aucs, Path("stress.png"))
    assert Path("stress.png").read_bytes().startswith(b"\x89PNG")


def test_a_search_reads_no_test_set_and_leaves_a_taken_run_alone(toy_sources, encoder_dir, monkeypatch):
    monkeypatch.setattr(runner, "score_model", None)
    settings = {"model_name_or_path": str(encoder_dir), "max_steps": 1, "test": False}
    blocks = [{"variant": ["free", "taken"], "simulate": {"size": 3, "reports": 20}}]
    toys.write_jsonl("grid.json", [{"recipe": "search", "settings": settings, "blocks": blocks}])
    with FileLock(Path("runs/experiments/search/locks", read_grid(Path("grid.json"))[1].name)):
        assert main(["run", "grid.json", "--results_dir", "results"]) == 0
    [result] = read_results(Path("results"))
    assert (result["method"], result["tests"]) == ("free", {}) and "instance_auc" in result["validation"]


def test_a_run_waits_while_another_runner_trains_the_annotator(capsys):
    annotator = {"dataset_name": "olid", "fusion": "supervised", "output_dir": "runs/annotator"}
    toys.write_jsonl("grid.json", [{"recipe": "r", "blocks": [annotator, {"dataset_name": "minor"}]}])
    with ThreadPoolExecutor() as pool:
        with FileLock("runs/experiments/r/locks/annotator"):
            waiting = pool.submit(main, ["run", "grid.json", "--results_dir", "results"])
            assert not wait([waiting], timeout=0.5).done
        assert waiting.result() == 2  # the other runner left no model
    assert "minor needs the annotator" in capsys.readouterr().err


def cell(resamples, fingerprint="same"):
    return Cell([{"fingerprint": fingerprint, "paper": {"bootstrap": {"bag_f1": resamples}}}])


@pytest.mark.parametrize(
    ("lower", "expected"),
    [
        (["low"], ("holds", "low")),
        (["low", "near"], ("too close to tell", "near")),
        (["near", "wild", "high"], ("does not hold", "high")),
        (["low", "absent"], None),
    ],
)
def test_a_claim_is_as_strong_as_its_weakest_comparison(lower, expected):
    resamples = {"ours": "0.7 0.8", "low": "0.6 0.75", "near": "0.75 0.75", "high": "0.75 0.85"}
    resamples["wild"] = "0.9 0.5"
    cells = {Key("r", "d", "d", method): cell(values) for method, values in resamples.items()}
    found = weakest_finding([Comparison("bag_f1", ["ours"], [other]) for other in lower], cells, "r", "d")
    assert (found and (found.verdict, *found.comparison.lower)) == expected


def test_runs_on_other_test_bags_are_not_compared():
    with pytest.raises(InputError, match="different test bags"):
        difference([cell("0.7")], [cell("0.6", "other")], "bag_f1")
