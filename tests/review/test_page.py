import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import toys


def prediction(bag_id, *scores, text="message", **more):
    instances = [
        {"text": f"{text} {n}", "score": s, "flagged": s > 0.5, **more} for n, s in enumerate(scores)
    ]
    return {"id": bag_id, "score": max(scores), "flagged": max(scores) > 0.5, "instances": instances}


def test_search_the_slider_folding_and_blur(mil, visit):
    long = prediction("long", *[0.1] * 10, 0.7, *[0.1] * 10)
    saved = [
        prediction("low", 0.2, author="Needle"),
        long,
        prediction("top", 0.9),
        prediction("off", 0.1),
        prediction("old", 1.0),
    ]
    Path("ids.txt").write_text("old\n", encoding="utf-8")
    mil("review", toys.write_jsonl("saved.jsonl", saved), "--top", 3, "--skip_ids", "ids.txt")
    page = visit("report.html")
    expect(page.locator("#scope")).to_contain_text(
        "The top 3 of 4 conversations. Left out: 1 with lower scores, 0 of them flagged. Not counted: 1"
    )
    expect(page.locator(".name")).to_have_text(["top", "long"])
    expect(page.locator(".text")).to_have_text(["message 0", "message 9", "message 10", "message 11"])
    page.get_by_text("Show 9 more").first.click()
    expect(page.locator(".text")).to_have_count(13)
    page.locator("#threshold").fill("0.15")
    expect(page.locator("#counts")).to_contain_text("3 shown")
    page.keyboard.press("/")
    page.keyboard.type("needle")  # its d must not dismiss anything
    expect(page.locator(".name")).to_have_text(["low"])
    expect(page.locator("#counts")).to_have_text("1 shown · 0 confirmed · 0 dismissed")
    page.locator("#search").fill("")
    page.locator("#blur").check()
    expect(page.locator(".current .text")).to_have_css("filter", "blur(5px)")
    page.keyboard.press("r")
    expect(page.locator(".current .text")).to_have_css("filter", "none")


def test_keys_a_reload_the_download_and_training_on_it(mil, visit, model_dir, train_file, train_command):
    mil("predict", train_file, "--model", model_dir, "--output", "report.html")
    page = visit("report.html")
    names = page.locator(".name").all_text_contents()
    for key in "cjdcukkd":  # confirm the first, dismiss the third, undo the fourth, dismiss the second
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#counts")).to_contain_text("1 confirmed · 2 dismissed")
    with page.expect_download() as download:
        page.locator("#download").click()
    download.value.save_as("decisions.jsonl")
    decisions = toys.read_jsonl(Path("decisions.jsonl").read_text(encoding="utf-8"))
    assert {d["bag_id"]: d["label"] for d in decisions} == {names[0]: 1, names[1]: 0, names[2]: 0}
    validation = toys.write_jsonl("validation.jsonl", toys.planted_bags(10, 1))
    assert (
        "Decisions: 3 used"
        in mil(*train_command, "--validation_file", validation, "--decisions", "decisions.jsonl").err
    )
    mil(
        "predict",
        train_file,
        "--model",
        model_dir,
        "--skip_decided",
        "decisions.jsonl",
        "--output",
        "next.html",
    )
    assert visit("next.html").locator(".name").first.text_content() == names[3]


@pytest.mark.parametrize(
    "text",
    ["</script><script>document.title='x'</script><img src=x>", "<!--<script>", "\u202eabc", "w" * 10_000],
    ids=range(4),
)
def test_hostile_text_stays_text_and_breaks_no_layout(mil, visit, model_dir, text):
    bag = {"id": text, "texts": [text], "instance_authors": [text], "label": 1, "instance_labels": [1]}
    toys.new_model(bag_threshold=2.0).save_pretrained("misses_all")
    mil("predict", toys.write_jsonl("bags.jsonl", [bag]), "--model", model_dir, "--output", "report.html")
    mil("evaluate", "bags.jsonl", "--model", "misses_all", "--output", "evaluation.html")
    for name, copies in (("report.html", 3), ("evaluation.html", 4)):
        page = visit(name, width=360)
        for opener in page.locator(".rest").all():
            opener.click()
        assert page.locator("bdi").all_text_contents() == [text] * copies
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert "default-src 'none'" in page.locator("meta[http-equiv]").get_attribute("content")


def test_a_documents_sentences_are_marked_in_place(mil, visit, model_dir):
    toys.write_jsonl("documents.jsonl", [{"id": "d", "text": "nice shot. you clown. good game."}])
    mil("predict", "documents.jsonl", "--split_sentences", "--model", model_dir, "--output", "saved.parquet")
    mil("review", "saved.parquet")
    page = visit("report.html")
    expect(page.locator(".flagged .text")).to_have_text("you clown.")
    assert len({text.bounding_box()["y"] for text in page.locator(".text").all()}) == 1


def test_a_comparison_says_which_model_is_better(mil, model_dir):
    toys.new_model().save_pretrained("untrained")
    command = ["evaluate", toys.write_jsonl("bags.jsonl", toys.planted_bags(80, 1))]
    for new, old, verdict in [
        (model_dir, "untrained", "better"),
        ("untrained", model_dir, "worse"),
        (model_dir, model_dir, "too close to tell"),
    ]:
        report = json.loads(mil(*command, "--model", new, "--baseline", old, "--output", "out.html").out)
        found = report["comparison"]["instance_f1"]
        assert found["verdict"] == verdict and found["interval"][0] <= found["gain"] <= found["interval"][1]
        assert found["gain"] == pytest.approx(report["instance_f1"] - report["baseline"]["instance_f1"])
        page = Path("out.html").read_text(encoding="utf-8")
        assert page.count("<canvas id") == 2 and f"is {verdict}" in page and "instance_f1" not in page
        assert (
            f"Evaluation of {new} against {old}" in page
            and f"{'Use' if verdict == 'better' else 'Keep'} {model_dir}:" in page
        )


def test_other_files_are_not_taken_for_predictions(mil, train_file):
    assert "record 1: not a prediction" in mil("review", train_file, code=2).err
    assert list(Path().iterdir()) == []
