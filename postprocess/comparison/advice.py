"""What to make of a verdict: what is odd about the trials, and what would settle a doubt."""

import numpy as np
from scipy.special import fdtrc

from shakedown.postprocess import categories
from shakedown.postprocess.comparison.evidence import Evidence
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.sides import Side
from shakedown.postprocess.comparison.verdicts import Decision, Verdict
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.postprocess.stats.planning import more_needed
from shakedown.text import count

ENOUGH_TRIALS = 5

#: The values of the key `flags`, and what each means.
FLAGS = {
    "best-held": "the mean fell but the best trial held: perhaps the machine was only busy",
    "noisier": "the trials vary at least twice as much as before",
    "disturbed": "disturbed trials: strays, which are set aside, or the launcher complained",
    "few-trials": f"fewer than {ENOUGH_TRIALS} trials on a side say little of the noise",
    "coarse-timer": "the timer's step is too coarse for the margin",
}


def flags(evidence: Evidence, rules: Rules) -> list[Mask]:
    """In the order of `FLAGS`."""
    base, new = evidence.base, evidence.new
    higher, compared = evidence.series.better("higher"), ~np.isnan(evidence.shift.change)
    best = [np.where(higher, side.spread.most, side.spread.least) for side in (base, new)]
    mean = evidence.performance(new.spread.mean / base.spread.mean)
    best_held = (np.minimum(mean, evidence.ratio) <= 1 - rules.margin) & ~evidence.series.better("")
    best_held &= evidence.performance(best[1] / best[0]) > 1 - rules.margin / 2

    (before, before_freedom), (after, after_freedom) = (_noise(s, rules) for s in (base, new))
    noisier = (after >= 4 * before) & (after > (rules.margin / 5) ** 2)
    rows = np.flatnonzero(noisier)
    noisier[rows] = fdtrc(after_freedom[rows], before_freedom[rows], (after / before)[rows]) <= 0.01
    few = np.minimum(base.passed, new.passed) < ENOUGH_TRIALS
    found = [best_held, noisier, sum(disturbed(evidence)) > 0, few, evidence.coarse]
    return [compared & flag for flag in found]


def _noise(side: Side, rules: Rules) -> tuple[Values, Values]:
    """The variance of a trial, as a share of the level, and its degrees of freedom."""
    whole = side.summarised | (rules.method != "auto") | (side.spread.least <= 0)
    kept = side.level.variance * (side.level.freedom + 1)
    return (
        np.where(whole, (side.spread.sd / side.spread.mean) ** 2, kept),
        np.where(whole, side.spread.n - 1, side.level.freedom),
    )


def disturbed(evidence: Evidence) -> list[Values]:
    """On each side. A trial may be both a stray and remarked on, so this is a least count."""
    sides = (evidence.base, evidence.new)
    return [np.maximum(n, side.remarked) for n, side in zip(evidence.strays, sides, strict=True)]


def remedy(
    evidence: Evidence, decision: Decision, rules: Rules, sure_at: float
) -> tuple[Values, Values]:
    """For each series in doubt, the trials to add on each side, or else the runs."""
    base, new, error = evidence.base, evidence.new, evidence.error
    trials = np.where(evidence.pairs > 0, evidence.pairs, np.minimum(base.passed, new.passed))
    runs = np.maximum(np.minimum(base.texture.runs, new.texture.runs), 1)
    more_trials, more_runs = more_needed(
        np.log(decision.worst_ratio), error, trials, runs, rules.margin, rules.alpha, sure_at
    )
    more_trials = np.where(trials == 1, ENOUGH_TRIALS - 1, more_trials)
    doubtful = decision.has(Verdict.INCONCLUSIVE, Verdict.SUSPECT) & ~decision.more_strays
    doubtful &= ~np.isnan(evidence.shift.change) & ~evidence.coarse
    more_trials, more_runs = (
        np.where(doubtful & (each < 2**31), each, np.nan) for each in (more_trials, more_runs)
    )
    return more_trials, np.where(np.isnan(more_trials), more_runs, np.nan)


def notes(
    evidence: Evidence, decision: Decision, more: tuple[Values, Values], rules: Rules
) -> tuple[Counts, list[str]]:
    """Each verdict's reason, where the figures do not tell it, as an index into some texts."""
    base, new = evidence.base, evidence.new
    doubtful = decision.has(Verdict.INCONCLUSIVE, Verdict.SUSPECT)
    undirected = evidence.series.better("")
    unmeasured = doubtful & np.isnan(evidence.shift.change)
    reasons = {
        "": decision.has(Verdict.FAILED),
        "measured before, absent now": decision.has(Verdict.MISSING) & (base.passed > 0),
        "failed before, absent now": decision.has(Verdict.MISSING),
        "failed before, passes now": decision.has(Verdict.NEW) & (base.failed > 0),
        "nothing says which way is better; give it with --better": decision.has(Verdict.CHANGED),
        "fails on both sides, so mend it first": doubtful & (base.passed == 0),
        "the best trial needs a direction; give it with --better": unmeasured & undirected,
        "a summary has no best trial; use another --method": unmeasured,
        "the timer cannot tell; lengthen the trials, or print more digits": doubtful
        & evidence.coarse,
        "far more trials than before are slow strays; find what disturbs them": (
            doubtful & decision.more_strays
        ),
        "one trial cannot show the noise": doubtful & np.isnan(evidence.shift.p_value),
        "the baseline may be zero, which gives no ratio": doubtful
        & np.isinf(evidence.shift.high)
        & np.isnan(np.fmax(*more)),
        "a move either way may be a loss (see --better)": doubtful & undirected,
        "a sure loss, which may or may not reach the margin": doubtful & decision.sure,
        "drift between runs could hide or explain a loss": doubtful & ~np.isnan(more[1]),
        "the trials are too noisy to tell": doubtful,
    }
    texts = list(reasons)
    reason = np.select(list(reasons.values()), list(range(len(texts))), 0)
    # Few series differ in all of these, so each combination is worded once.
    trials, runs = (np.nan_to_num(each).astype(np.int64) for each in more)
    keys, index = np.unique((trials - runs) * len(texts) + reason, return_inverse=True)
    worded = [_with_remedy(texts[key % len(texts)], key // len(texts)) for key in keys.tolist()]

    causes, cause = categories.names(new.causes), categories.codes(new.causes)
    for row in np.flatnonzero((decision.broken_by >= 0) | (new.failed + new.out_of_bounds > 0)):
        parts = [worded[index[row]]]
        shown = (
            row
            if decision.broken_by[row] < 0 or (not new.passed[row] and new.failed[row])
            else decision.broken_by[row]
        )
        if failed := int(new.failed[shown]):
            trials_run = failed + int(new.passed[shown])
            why = causes[cause[shown]] or "no cause recorded"
            parts.append(f"{failed:,} of {trials_run:,} trials failed: {why}")
        if missed := int(new.out_of_bounds[row]):
            parts.append(
                f"{missed:,} of {int(new.passed[row]):,} trials missed their ReFrame reference"
            )
        index[row] = len(worded)
        worded.append("; ".join(filter(None, parts)))
    return index, worded


def _with_remedy(reason: str, more: int) -> str:
    """`more` counts trials, or runs if it is negative."""
    if more > 0:
        return f"{reason}; about {count(more, 'more trial')} a side should settle it"
    if more < 0:
        return f"{reason}; only more runs (about {-more:,} a side) or interleaving can settle it"
    return reason
