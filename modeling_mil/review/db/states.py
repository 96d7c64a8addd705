"""When a card is open.

A conversation has one card for its flags and reports, and each sampled message has its own. A card is open
while a message on it is undecided. A flag, an edit or a repeat puts a new, undecided message on the card. A
retry changes nothing. Erasing is final. Every other event is in this table.
"""

UNDECIDED = "undecided"
DECIDED = "decided"
ERASED = "erased"
REPORTED = "report"
DECISION = "decision"
UNDO = "undo"

# A report on an erased message brings its text again, as a new message.
NEXT_STATE = {
    UNDECIDED: {REPORTED: UNDECIDED, DECISION: DECIDED, UNDO: UNDECIDED},
    DECIDED: {REPORTED: UNDECIDED, DECISION: DECIDED, UNDO: UNDECIDED},
    ERASED: {REPORTED: ERASED, DECISION: ERASED, UNDO: ERASED},
}
