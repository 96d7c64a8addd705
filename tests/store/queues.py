from modeling_mil.review.conversations import for_review
from modeling_mil.store.deciding import Reviewer
from modeling_mil.store.filling import Arrival, add


def said(text, score=0.9, **more):
    return {"text": text, "score": score, "flagged": score > 0.5, **more}


def post(database, bag_id, *messages, **more):
    score = max(own["score"] for own in messages)
    bag = {"id": bag_id, "score": score, "flagged": score > 0.5, "instances": list(messages)}
    return add(database, [Arrival(for_review(bag), **more)])[0]


def cards(database, state="all", **filters):
    return Reviewer(database, "reader").conversations(state=state, **filters)["bags"]


def listed(database, state="all", **filters):
    return [card["id"] for card in cards(database, state, **filters)]


def shown(database, *keys, **filters):
    """Each message once, the earliest cards' first."""
    own = sorted(cards(database, **filters), key=lambda card: card["number"])
    messages = {message["number"]: message for card in own for message in card["instances"]}
    return [tuple(message[key] for key in keys) for message in messages.values()]
