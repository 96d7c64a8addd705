"""What moderators meet when they come back to the page, use it on a phone, or search it."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests import toys
from tests.review.test_page import prediction

SIZES = pytest.mark.parametrize("width", [1100, 360])


def page_of(mil, visit, predictions, *flags, width=1100):
    mil("review", toys.write_jsonl("saved.jsonl", predictions), *flags)
    return visit("report.html", width)


def download(page):
    with page.expect_download() as started:
        page.locator("#download").click()
    started.value.save_as("decisions.jsonl")
    return toys.read_jsonl(Path("decisions.jsonl").read_text(encoding="utf-8"))


def serious_faults(page):
    return [
        fault["id"]
        for fault in Axe().run(page).response["violations"]
        if fault["impact"] in ("serious", "critical")
    ]


def test_a_conversation_stays_until_no_flag_in_it_is_left(mil, visit):
    page = page_of(
        mil, visit, [prediction("done", 0.95, 0.1), prediction("half", 0.9, 0.8), prediction("grows", 0.7)]
    )
    for key in "ccjc":
        page.keyboard.press(key)
    download(page)
    later = [prediction("done", 0.95, 0.1), prediction("half", 0.9, 0.8), prediction("grows", 0.7, 0.6)]
    mil("review", toys.write_jsonl("saved.jsonl", later), "--skip_decided", "decisions.jsonl")
    page = visit("report.html", person="another")
    expect(page.locator(".name")).to_have_text(["half", "grows"])
    expect(page.locator(".status")).to_have_text(["✓ Confirmed", "⚑ Flagged"] * 2)
    expect(page.locator(".score")).to_have_text(["0.90", "0.80", "0.70", "0.60"])


def test_with_no_ids_a_decision_follows_its_message_in_every_output(mil, visit, model_dir):
    bags = [["nice shot", "you clown"], ["good game", "you clown"], ["hi", "you clown"]]
    command = ["predict", "bags.jsonl", "--model", model_dir]
    toys.write_jsonl("bags.jsonl", [{"texts": bags[0]}])
    mil(*command, "--output", "report.html")
    page = visit("report.html")
    page.keyboard.press("c")
    download(page)
    toys.write_jsonl("bags.jsonl", [{"texts": texts} for texts in bags[::-1]])
    command += ["--skip_decided", "decisions.jsonl"]
    assert [bag["instances"][0]["text"] for bag in toys.read_jsonl(mil(*command).out)] == ["hi", "good game"]
    for name in ("left.csv", "left.html"):
        mil(*command, "--output", name)
        assert ["nice shot" in (text := Path(name).read_text(encoding="utf-8")), "good game" in text] == [
            False,
            True,
        ]


def test_decisions_outlast_a_new_page_and_those_of_the_first_release_are_kept(mil, visit):
    page = page_of(mil, visit, [prediction("a", 0.9)])
    old = '[{"format_version":1,"bag_id":"old","instance_key":"id:1","label":0,"decided_at":"2026-01-01"}]'
    page.evaluate("old => localStorage.setItem('modeling-mil 0123456789abcdef', old)", old)
    page.reload()
    page.keyboard.press("c")
    page = page_of(mil, visit, [prediction("b", 0.95), prediction("a", 0.9, 0.1)])
    expect(page.locator("#counts")).to_contain_text("1 confirmed")
    page.keyboard.press("d")
    assert {entry["bag_id"]: entry["label"] for entry in download(page)} == {"old": 0, "a": 1, "b": 0}


def test_a_double_tap_is_one_decision_which_can_be_undone(mil, visit):
    page = page_of(mil, visit, [prediction("a", 0.9, 0.9, 0.9)], width=360)
    expect(page.locator(".current")).to_have_count(1)
    page.evaluate("""() => { for (const detail of [1, 2]) document.querySelector(".current .tools button")
        .dispatchEvent(new MouseEvent("click", { detail })); }""")
    expect(page.locator("#counts")).to_contain_text("1 confirmed")
    page.get_by_role("button", name="Undo").tap()
    expect(page.locator("#counts")).to_contain_text("0 confirmed")


@SIZES
def test_a_message_off_the_screen_is_shown_before_it_is_decided(mil, visit, width):
    page = page_of(mil, visit, [prediction(f"t{n}", 0.9, 0.1) for n in range(25)], width=width)
    page.locator(".card").last.scroll_into_view_if_needed()
    page.keyboard.press("c")
    expect(page.locator(".current")).to_be_in_viewport()
    expect(page.locator("#counts")).to_contain_text("0 confirmed")
    page.keyboard.press("c")
    expect(page.locator("#counts")).to_contain_text("1 confirmed")


@SIZES
def test_search_filters_highlights_times_long_texts_and_blur(mil, visit, width):
    why = {
        "highlights": [{"start": 6, "end": 11, "score": 0.9}],
        "category_flags": ["insult"],
        "time": "1740047400",
    }
    saved = [
        prediction("a", 0.9, text="🤡 you clown", author="user_1", id="m77", **why),
        prediction("b", 0.8, text="a long story\n" * 30, author="user_10"),
    ]
    saved[0]["instances"].append(
        {
            "text": "a bow",
            "score": 0.1,
            "flagged": False,
            "highlights": [{"start": 2, "end": 5, "score": 0.6}],
        }
    )
    page = page_of(mil, visit, saved, width=width)
    for selector, text in {
        "mark.why": "clown",
        ".category": "insult",
        ".time": "20/02/2025, 19:30:00",
    }.items():
        expect(page.locator(selector)).to_have_text(text)
    assert serious_faults(page) == []
    before = page.locator(".text").last.bounding_box()["height"]
    page.get_by_role("button", name="Show more").click()
    assert page.locator(".text").last.bounding_box()["height"] > 4 * before
    for query, hit in {"user_1": "user_1", "M77": "m77", "YOU": "you"}.items():
        page.locator("#search").fill(query)
        expect(page.locator(".name")).to_have_text(["a"])
        expect(page.locator(".hit")).to_have_text([hit])
    page.locator("#search").fill("")
    page.get_by_role("button", name="user_10").click()
    expect(page.locator(".name")).to_have_text(["b"])
    page.locator("#blur").check()
    page.reload()
    expect(page.locator(".current .text")).to_have_css("filter", "blur(5px)")


def test_filters_take_no_keys_clear_on_escape_and_outlast_a_reload(mil, visit):
    page = page_of(mil, visit, [prediction("a", 0.9), prediction("b", 0.2, text="low")])
    page.locator("#state").press("d")
    expect(page.locator("#counts")).to_contain_text("0 dismissed")
    page.locator("#state").select_option("all")
    page.locator("#search").fill("low")
    expect(page.locator(".name")).to_have_text(["b"])
    page.keyboard.press("Escape")
    expect(page.locator(".name")).to_have_text(["a"])
    page.locator("#threshold").fill("0.1")
    page.reload()
    expect(page.locator(".name")).to_have_text(["a", "b"])


def test_an_authors_view_counts_their_messages_and_keys_act_only_on_those(mil, visit):
    bag = prediction("a", 0.9, 0.1, 0.9, 0.8)
    for message, author in zip(bag["instances"], ["cy", "bo", "cy", "bo"], strict=True):
        message["author"] = author
    page = page_of(mil, visit, [bag])
    page.locator("#author").fill("bo")
    page.keyboard.press("Enter")
    expect(page.locator("#author-counts")).to_contain_text("bo wrote 2 messages: 1 flagged")
    for key in "kccc":
        page.keyboard.press(key)
    expect(page.locator(".status")).to_have_text(["⚑ Flagged", "✓ Confirmed"] * 2)


def test_on_a_phone_a_long_message_shows_its_marked_words_and_its_buttons(mil, visit):
    text = "a long story " * 2000 + "clown" + " and more" * 500
    why = [{"start": 26_000, "end": 26_005, "score": 0.9}]
    saved = [prediction("a", 0.9, text=text, highlights=why), prediction("b", 0.8, text="RT @USER: مرحبا")]
    page = page_of(mil, visit, saved, width=360)
    page.locator("mark.why").scroll_into_view_if_needed()
    assert page.locator(".current").bounding_box()["height"] < 400
    expect(page.locator("mark.why")).to_have_text("clown")
    expect(page.locator(".text").last).to_have_attribute("dir", "rtl")


def test_a_long_thread_unfolds_in_one_click(mil, visit):
    page = page_of(mil, visit, [prediction("a", *[0.9, *[0.1] * 24] * 20)])
    page.get_by_role("button", name="Show the whole conversation").click()
    expect(page.locator(".message")).to_have_count(500)
