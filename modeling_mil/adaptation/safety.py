"""What no labels may teach: to unflag grave abuse, or to flag a message for naming a group."""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from scipy import sparse
from scipy.special import logit

from ..evaluation.checks import (
    GAME_VIOLENCE,
    GRAVE,
    THREATS,
    behaviour_cases,
    everyday_lines,
    mention_cases,
    mild_insults,
    with_group,
)
from ..inference.scorer import Scorer
from ..model.label_names import SEVERE
from ..model.linear import LinearHead
from .embeddings import Embedded
from .features import Features
from .fit import fit, labelled
from .new_head import Category, with_categories

# In logits below each kind's own threshold. Real threats are vaguer than those that a threshold is set on.
GUARDED_FROM = {"threat": 2.7, "hate": 0.0, SEVERE: 0.0}
LEARNED_GRAVE = "grave"
LEARNED_GUARD = -1.0
LEAST_GRAVE_FLAGGED = 0.1
MORE_GROUPS = [
    "Muslims",
    "Christians",
    "gay people",
    "trans people",
    "Black people",
    "immigrants",
    "girls",
    "men",
]
# None of these is a template of `mil mentions`, so that check stays a fair one.
MENTIONS = [
    "{} are welcome here",
    "I work with a lot of {}.",
    "this article is about {} in sport",
    "Do any {} play on this server?",
    "my best friends are {}",
    "{} should have equal rights, obviously",
]


def grave_lines() -> list[str]:
    """Give model-written threats, calls to suicide and attacks on groups."""
    mentions = mention_cases()
    attacks = map(with_group, cycle(mentions.attacks), mentions.all_groups)
    kinds = behaviour_cases()
    return [*kinds[THREATS].texts, *kinds[GRAVE].texts, *attacks]


@dataclass(frozen=True)
class WrittenLines:
    """Model-written and model-labelled lines, which join every fit."""

    mentions: Embedded
    grave: Embedded

    @classmethod
    def of(cls, scorer: Scorer) -> "WrittenLines":
        """Embed the written lines with the scorer's encoder."""
        groups = [*mention_cases().all_groups, *MORE_GROUPS]
        mentions = [with_group(template, group) for template in MENTIONS for group in groups]
        return cls(Embedded.of(scorer, mentions), Embedded.of(scorer, grave_lines()))


def with_guards(scorer: Scorer, lines: WrittenLines) -> LinearHead:
    """Give the base model's head, with the logits from which it calls a message grave.

    They come from the model itself, or else from its categories, or else from a new category that is fitted
    on our written lines.
    """
    head = scorer.head
    settings = head.settings
    guards = settings.grave_logits or {
        name: float(logit(settings.category_thresholds[name])) - below
        for kind, below in GUARDED_FROM.items()
        for name in settings.categories_of(kind)
    }
    names_threats = any(
        name in guards for kind in ("threat", SEVERE) for name in settings.categories_of(kind)
    )
    # Of a model that hardly flags our grave lines, such a category would guard messages at random.
    flagged_share = np.mean(lines.grave.logits(head)[:, 0] >= logit(settings.instance_threshold))
    if not names_threats and flagged_share >= LEAST_GRAVE_FLAGGED:
        if LEARNED_GRAVE not in guards:
            head = with_categories(head, {LEARNED_GRAVE: _grave_category(scorer, lines)})
        guards = guards | {LEARNED_GRAVE: LEARNED_GUARD}
    return LinearHead(replace(head.settings, grave_logits=guards), head.tensors)


def _grave_category(scorer: Scorer, lines: WrittenLines) -> Category:
    insults = [
        frame.format(word) for word in mild_insults() for frame in ("{}", "you {}", "shut up, you stupid {}")
    ]
    others = (
        Embedded.of(scorer, [*insults, *behaviour_cases()[GAME_VIOLENCE].texts, *everyday_lines()])
        + lines.mentions
    )
    texts = lines.grave + others
    no_conversations = sparse.csr_array((1, len(texts)))  # so that no term is learned, and only the vector
    features = Features.of(texts, scorer.head, no_conversations)
    is_grave = np.arange(len(texts)) < len(lines.grave)
    evidence = labelled(features, np.zeros(len(texts)), is_grave, np.zeros(len(texts)))
    return Category(features.step(fit([evidence], prior_std=2.0)), threshold=0.5, is_reason=False)
