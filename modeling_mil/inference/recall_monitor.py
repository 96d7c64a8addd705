"""How the screen keeps checking that it loses few flags."""

import logging
from dataclasses import dataclass, field

import numpy as np
import xxhash

from ..model.bag_input import encodable
from ..model.correction import Array

logger = logging.getLogger(__name__)
AUDIT = 0.02  # the share of messages that are scored in full, whatever the screen guesses
# A cumulative sum raises the alarm once the audit's misses run this many ahead of SLACK times those allowed.
ALARM = 5.0
SLACK = 1.5


def is_audited(text: str) -> bool:
    """Say whether a text is among the few that are always scored in full. Its hash decides."""
    return xxhash.xxh3_64_intdigest(encodable(text).encode()) < AUDIT * 2**64


@dataclass
class RecallMonitor:
    """A message's lead is how far its guess lies above the screen's cut."""

    recall: float
    leads_of_sample: Array = field(default_factory=lambda: np.zeros(1))
    cut: float = 0.0  # a message passes from this lead
    found: int = 0  # flags
    missed: int = 0  # those of them that only the audit found
    excess: float = 0.0
    messages: int = 0
    screened: int = 0

    def see(self, leads: Array, flags: int) -> None:
        """Count a batch's flags, and loosen the screen if the audited ones' leads show too many misses."""
        missed = int((leads < self.cut).sum())
        self.missed += missed
        self.found += flags
        allowed = AUDIT * (flags - missed) * (1 / self.recall - 1)
        self.excess = max(self.excess + missed - SLACK * allowed, 0.0)
        if self.excess >= ALARM:
            logger.warning("The screen misses too many flags: the traffic may have changed. Loosening it.")
            passed = np.mean(self.leads_of_sample >= self.cut)
            twice_as_many = np.quantile(self.leads_of_sample, max(1 - 2 * passed, 0))
            self.cut = float(min(twice_as_many, leads.min()))
            self.excess = 0.0

    def measured(self) -> tuple[float, float, float]:
        """Estimate the share of a full run's flags that were found, and its 95% interval, from Poisson's."""
        from scipy.special import gammaincinv  # slow to import

        fewest = gammaincinv(self.missed, 0.025) if self.missed else 0.0
        estimate, low, high = (
            float(self.found / (self.found + missed * (1 / AUDIT - 1))) if missed else 1.0
            for missed in (self.missed, gammaincinv(self.missed + 1, 0.975), fewest)
        )
        return estimate, low, high

    def report(self) -> None:
        """Say how many messages the screen cleared, and how many flags that cost."""
        recall, low, high = self.measured()
        logger.log(
            logging.WARNING if high < self.recall else logging.INFO,
            "The screen cleared %s of %s messages. By a check of %g%% of those, the run found "
            "%.1f%% of a full run's flags (95%% interval: %.1f%% to %.1f%%).",
            f"{self.screened:,}",
            f"{self.messages:,}",
            *(100 * share for share in (AUDIT, recall, low, high)),
        )
