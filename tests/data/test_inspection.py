from modeling_mil.data.inspection import warnings
from modeling_mil.training.splits import hold_out
from tests import toys


def test_a_bag_stays_on_its_side_as_the_export_grows():
    bags = toys.planted_bags(2000)
    (_, before) = hold_out(bags[:1000], 0.1)
    (train, after) = hold_out(bags, 0.1)
    assert after[: len(before)] == before and after[len(before)] in bags[1000:]
    assert len(train) + len(after) == 2000
    assert all(70 < sum(bag["label"] == label for bag in after) < 130 for label in (0, 1))


def test_a_rare_class_is_on_both_sides():
    bags = [{"id": str(number), "label": int(number < 2)} for number in range(100)]
    assert [sum(bag["label"] for bag in side) for side in hold_out(bags, 0.1)] == [1, 1]


def test_only_what_gives_the_label_away_draws_a_warning():
    bags = toys.planted_bags(100)
    validation = [{"id": "v", "texts": ["unlike any other"]}]
    assert warnings(bags, validation) == []
    [duplicate] = warnings(bags, bags[:1])
    assert "duplicates" in duplicate

    def planted(offensive, clear):
        return [bag | {"texts": bag["texts"] + (offensive(bag) if bag["label"] else clear)} for bag in bags]

    [notice] = warnings(
        planted(lambda bag: [f"This thread was locked by a moderator. Case {bag['id']}"], [""]), validation
    )
    assert "This thread was locked" in notice and "100% of offensive" in notice and "--exclude_text" in notice
    [size] = warnings(planted(lambda bag: [""] * 5, []), validation)
    assert "offensive conversations are longer" in size
