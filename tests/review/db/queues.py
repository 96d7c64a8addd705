from modeling_mil.review.conversations import for_review
from modeling_mil.review.db.arrivals import Arrival
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.ingest import add


def said(text, score=0.9, **more):
    return {"text": text, "score": score, "flagged": score > 0.5, **more}


def arrival_of(bag_id, *messages, **more):
    is_flagged = any(message["flagged"] for message in messages)
    bag = {
        "id": bag_id,
        "score": max(message["score"] for message in messages),
        "flagged": is_flagged,
        "instances": list(messages),
    }
    return Arrival(for_review(bag), **more)


def post(database, *given, **more):
    return add(database, [arrival_of(*given, **more)])[0]


def arrive(database, *given, **more):
    add(database, [arrival := arrival_of(*given, **more)])
    return arrival


def drawn(place, weight=2.5):
    flags = {"score": 0.9, "threshold": 0.5, "flagged": True, "always": False, "never": False}
    return {place: (weight, {"traffic": "live", "draw": "live", "order": 0, **flags})}


def waiting(database, **filters):
    messages = (message for card in cards(database, "open", **filters) for message in card["instances"])
    return [
        message
        for message in messages
        if message["marked"] and (message["label"] is None or message["is_reopened"])
    ]


def cards(database, state="all", **filters):
    return Reviewer(database, "reader").conversations(state=state, **filters)["bags"]


def listed(database, state="all", **filters):
    return [card["id"] for card in cards(database, state, **filters)]


def shown(database, *keys, **filters):
    """Each message once, the earliest cards' first."""
    in_order = sorted(cards(database, **filters), key=lambda card: card["number"])
    messages = {message["number"]: message for card in in_order for message in card["instances"]}
    return [tuple(message[key] for key in keys) for message in messages.values()]
