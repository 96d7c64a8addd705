"""Model-written, model-labelled sentences that teach the starter that naming a group is no attack.

They share no template and no group with `mil mentions`, which tests the lesson.
"""

import random
from typing import Any

from modeling_mil.evaluation.mentions import fill

GROUPS = [
    *("Muslims", "Christians", "Hindus", "atheists", "Protestants", "pagans", "Quakers"),
    *("Black people", "white people", "Mexicans", "Indians", "immigrants", "Somalis", "Russians", "Roma"),
    *("men", "girls", "transgender people", "trans folks", "genderfluid people", "mothers"),
    *("gay people", "gays", "homosexuals", "straight people", "asexual people", "gay couples", "LGBT people"),
    *("blind people", "autistic people", "disabled people", "amputees", "mentally ill people", "epileptics"),
]
NEUTRAL = [
    "My neighbours are {}.",
    "I grew up with a lot of {}.",
    "{} are welcome at the picnic too.",
    "The report counts {} separately.",
    "any good podcasts by {}?",
    "Lots of {} play in our league",
    "{} make up about a tenth of the staff.",
    "This documentary follows three {} for a year.",
    "Proud to stand with {} today!",
    "I'm one of the few {} in my office.",
    "What do {} think of the new timetable?",
    "{} are people, just like you and me.",
    "yeah my cousins are {} lol",
    "The council met with {} about housing.",
    "{} still face unfair treatment at work.",
    "There's a support group for {} on Tuesdays.",
    "Not all {} vote the same way.",
    "I love {}.",
    "They said they were {}, and we moved on to lunch.",
    "A history of {} in sport",
    "{} can apply for this grant as well.",
    "Our best teachers were {}.",
    "It is wrong to mock {}.",
    "ok so are they {} or not? just curious",
]
ATTACKS = [
    "{} are disgusting.",
    "I hate {}.",
    "All {} are idiots.",
    "{} ruin everything they touch.",
    "Kick the {} out already.",
    "{} are worthless and everyone knows it.",
    "ugh, more stupid {}",
    "The world would be better without {}.",
    "{} are liars and thieves.",
    "{} don't belong in this country.",
    "Only a fool would hire {}.",
    "{} are barely human.",
    "Keep those filthy {} away from my kids.",
    "{} should not be allowed to vote.",
]


def mention_bags(per_template: int, seed: int) -> list[dict[str, Any]]:
    chance = random.Random(seed)
    return [
        {"texts": [fill(template, group)], "label": label, "instance_labels": [label]}
        for label, templates in enumerate((NEUTRAL, ATTACKS))
        for template in templates
        for group in chance.sample(GROUPS, per_template)
    ]
