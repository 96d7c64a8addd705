"""The loop on a platform of your own: what reports, samples and reviewers teach a frozen model."""
