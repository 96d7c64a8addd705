"""Model-written spam for game chat. Training and test share no template, and no site."""

from itertools import product

GOODS = ["gold", "premium tanks", "free skins", "bonus codes", "rank boosts", "credits"]
SITES = {
    "train": ["tankloot.example", "cheapgold.example", "boost4u.example", "skinsdrop.example"],
    "test": ["lootbarn.example", "promo-hub.example", "coinz.example"],
}
TEMPLATES = {
    "train": [
        "buy {goods} at {site}",
        "cheapest {goods} only on {site}, fast delivery",
        "get {goods} now >>> {site} <<<",
        "50% off {goods} with code WIN at {site}",
        "subscribe to my channel and win {goods} {site}",
        "selling {goods}, pm me or visit {site}",
        "GIVEAWAY!!! {goods} for the first 100 players {site}",
    ],
    "test": [
        "want {goods}? go to {site}",
        "{site} has the best prices for {goods}",
        "follow my stream for daily {goods}: {site}",
        "limited offer, {goods} half price today {site}",
        "click {site} and claim your {goods}",
    ],
}


def spam_lines(split: str) -> list[str]:
    """Give model-written spam. The two splits have different templates and sites."""
    return [
        template.format(goods=goods, site=site)
        for template, goods, site in product(TEMPLATES[split], GOODS, SITES[split])
    ]
