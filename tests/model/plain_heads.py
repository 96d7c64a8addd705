"""Each head as a plain loop over one bag, written from its equations in probabilities.

Each function takes the head's weights and the bag's vectors, and gives (P, [p_i]).
"""

import math

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(values):
    return [math.exp(v) / sum(math.exp(u) for u in values) for v in values]


def linear(w, name, h):
    return (w[f"{name}.weight"] @ np.atleast_1d(h) + w.get(f"{name}.bias", 0)).squeeze()


def weighted(alphas, values):
    return sum(a * v for a, v in zip(alphas, values, strict=True))


def gated(w, h):
    return linear(
        w,
        "attention.weigh",
        np.tanh(linear(w, "attention.content", h)) * sigmoid(linear(w, "attention.gate", h)),
    )


def embedding(g):
    def head(w, hs):
        return sigmoid(linear(w, "classifier", g(w, hs))), [
            sigmoid(linear(w, "classifier", g(w, [h]))) for h in hs
        ]

    return head


def score(g):
    def head(w, hs):
        ps = [sigmoid(linear(w, "classifier", h)) for h in hs]
        return g(ps), ps

    return head


def cnn(w, hs):
    edged = [0 * hs[0], *hs, 0 * hs[0]]
    return np.max(
        [np.maximum(linear(w, "kernel", np.concatenate(edged[i : i + 3])), 0) for i in range(len(hs))], axis=0
    )


def gru(w, hs):
    states = []
    for suffix, sequence in (("l0", hs), ("l0_reverse", hs[::-1])):
        state = np.zeros(w[f"gru.weight_hh_{suffix}"].shape[1])
        for h in sequence:
            xr, xz, xn = np.split(w[f"gru.weight_ih_{suffix}"] @ h + w[f"gru.bias_ih_{suffix}"], 3)
            hr, hz, hn = np.split(w[f"gru.weight_hh_{suffix}"] @ state + w[f"gru.bias_hh_{suffix}"], 3)
            keep = sigmoid(xz + hz)
            state = (1 - keep) * np.tanh(xn + sigmoid(xr + hr) * hn) + keep * state
        states.append(state)
    return np.concatenate(states)


def embedding_attention(w, hs):
    es = [gated(w, h) for h in hs]
    return sigmoid(linear(w, "classifier", weighted(softmax(es), hs))), [sigmoid(e) for e in es]


def score_attention(w, hs):
    ps = [sigmoid(linear(w, "classifier", h)) for h in hs]
    return weighted(softmax([gated(w, h) for h in hs]), ps), ps


def loss_attention(w, hs):
    zs = [linear(w, "classifier", h) for h in hs]
    return sigmoid(weighted(softmax(zs), zs)), [sigmoid(z) for z in zs]


def mutual_attention(w, hs, lam=0.8, i2b=True, b2i=True, instance_score="updated"):
    zs = [linear(w, "classifier", h) for h in hs]
    probabilities = [sigmoid(z) for z in zs]
    alphas = softmax(zs)
    z_bag = linear(w, "bag_classifier", weighted(alphas, hs))
    beta = sigmoid(linear(w, "b2i", z_bag)) if b2i else 0
    updated = [(1 - beta) * p + beta * sigmoid(z_bag) for p in probabilities]
    final = lam * sigmoid(z_bag) + (1 - lam) * weighted(alphas, updated)
    return final if i2b else sigmoid(z_bag), updated if instance_score == "updated" else probabilities


PLAIN = {
    "embedding_max": embedding(lambda w, hs: np.max(hs, axis=0)),
    "embedding_mean": embedding(lambda w, hs: sum(hs) / len(hs)),
    "embedding_cnn": embedding(cnn),
    "embedding_gru": embedding(gru),
    "embedding_attention": embedding_attention,
    "score_max": score(max),
    "score_mean": score(lambda ps: sum(ps) / len(ps)),
    "score_logsumexp": score(lambda ps: sigmoid(math.log(sum(p / (1 - p) for p in ps) / len(ps)))),
    "score_noisy_or": score(lambda ps: 1 - math.prod(1 - p for p in ps)),
    "score_attention": score_attention,
    "loss_attention": loss_attention,
    "mutual_attention": mutual_attention,
    "supervised": score(max),
}
FUSIONS = ["text", *PLAIN]
