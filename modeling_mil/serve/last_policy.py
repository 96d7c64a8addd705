"""Keeping a copy of the last policy that worked, for a worker that starts while the file is broken."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..inference.scorer import Scorer


class LastPolicy:
    """Keeps a copy of the last policy that worked, for a worker that starts while the file is broken.

    `load` gives the scorer under a policy file. `folder` is one that all the workers see.
    """

    def __init__(self, load: Callable[[str | None], Scorer], policy: str | None, folder: str) -> None:
        self.load = load
        self.policy = policy
        self.copy = Path(folder, "policy.toml")
        self.is_reload = False

    def scorer(self) -> Scorer:
        """Load the scorer.

        A new worker takes the policy that the others run, and a reload takes the file's.
        """
        is_reload = self.is_reload
        self.is_reload = True
        if self.policy is None:
            return self.load(None)
        if not is_reload and self.copy.exists():
            return self.load(str(self.copy))
        scorer = self.load(self.policy)
        if is_reload and not Path(self.policy).read_bytes().strip():
            raise InputError(
                f"{self.policy} is empty, and may be half saved. For no rules, put a comment in it."
            )
        draft = self.copy.with_suffix(f".{os.getpid()}")
        shutil.copyfile(self.policy, draft)
        draft.replace(self.copy)
        return scorer
