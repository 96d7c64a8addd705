"""What highlights add to the starter's time, on one thread. Rounds with and without them take turns."""

import time

import modeling_mil
from datasets_scripts.olid_tweets import read_olid

ROUNDS = 8
TEXTS = 100


def main() -> None:
    scorer = modeling_mil.load(threads=1)
    seconds = {False: 0.0, True: 0.0}
    tweets = [tweet.text for tweet in read_olid(None, seed=0)["test"]]
    for start in range(0, ROUNDS * TEXTS, TEXTS):
        for highlights in seconds:
            began = time.process_time()
            scorer.score(tweets[start : start + TEXTS], highlights)
            seconds[highlights] += time.process_time() - began
    print(
        f"Highlights add {seconds[True] / seconds[False] - 1:.1%} to {seconds[False]:.1f} s of "
        "processor time."
    )


if __name__ == "__main__":
    main()
