"""The top of the report: the answer in a sentence, and what to do next."""

from collections.abc import Iterator

from shakedown.postprocess.acceptance import wording as of_acceptance
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.history import wording as of_history
from shakedown.postprocess.render import wording
from shakedown.postprocess.report.contents import Contents
from shakedown.postprocess.screening import wording as of_screening
from shakedown.text import count, some

BAD, DOUBT, GOOD = "bad", "doubt", "good"


def answers(contents: Contents) -> list[tuple[str, str]]:
    """Each part's sentence with its tone. A finding comes before any all-clear."""
    found = []
    if comparison := contents.comparison:
        sentence = wording.answer(comparison)
        clear = sentence.startswith("All clear")
        found.append((sentence, BAD if comparison.failed else GOOD if clear else DOUBT))
    if acceptance := contents.acceptance:
        found.append((of_acceptance.answer(acceptance), GOOD if acceptance.accepted else BAD))
    if screening := contents.screening:
        unsure = DOUBT if any(group.obstacle for group in screening.groups) else GOOD
        found.append((of_screening.answer(screening), BAD if screening.suspects else unsure))
    if (history := contents.history) and (history.alarming or not found):
        found.append(
            (f"Over time: {of_history.answer(history)}", BAD if history.alarming else GOOD)
        )
    found.sort(key=lambda each: each[1] != BAD)
    return found or [("No verdict: these are the results of one side alone.", DOUBT)]


def overall(comparison: Comparison) -> Iterator[str]:
    for mean in (m for m in comparison.means if m.code is None and m.ratio):
        level = f"{100 * (1 - comparison.rules.alpha):g}% interval"
        bounds = wording.interval(mean.ratio_low, mean.ratio_high).replace("-", " to ")
        yield (
            f"Overall, “{mean.candidate}” runs at {wording.ratio(mean.ratio)} times the speed of "
            f"“{comparison.baseline}”" + (f" ({level}: {bounds})." if bounds else ".")
        )


def next_steps(contents: Contents) -> list[str]:
    steps = list(_after_comparison(contents.comparison)) if contents.comparison else []
    if contents.acceptance and not contents.acceptance.accepted:
        steps.append("Mend what fails its criteria, and run what was not measured.")
    if contents.screening and contents.screening.suspects:
        steps.append("Drain and examine the nodes that are named below.")
    if contents.history and contents.history.alarming:
        steps.append("Look into the new losses in the history, or acknowledge them with a reason.")
    if not steps and not (contents.comparison or contents.acceptance or contents.history):
        steps.append("Name a second source to compare with, or give --criteria.")
    return steps or ["Nothing. What was measured gives no reason to hold the machine back."]


def _after_comparison(comparison: Comparison) -> Iterator[str]:
    rows = comparison.rows

    def tests(*verdicts: Verdict) -> str:
        own = rows["test"][rows["verdict"].isin([each.value for each in verdicts])]
        return some(dict.fromkeys(test.partition(" %")[0] for test in own.unique()), 4)

    if broken := tests(Verdict.FAILED):
        yield f"Mend what broke before users return: {broken}."
    if missing := tests(Verdict.MISSING):
        yield f"Run what was measured before and is absent now: {missing}."
    if slower := tests(Verdict.REGRESSED):
        keys = dict.fromkeys(change.key for change in comparison.environment_changes)
        causes = f" Look first at {some(keys, 3)}." if keys else ""
        yield f"Decide whether to accept the loss, or undo the change, for {slower}.{causes}"
    if changed := tests(Verdict.CHANGED):
        yield f"Say with --better which way is better for {changed}."
    if doubtful := tests(Verdict.SUSPECT, Verdict.INCONCLUSIVE):
        trials, runs = rows["more_trials"].dropna(), rows["more_runs"].dropna()
        step = f"Settle the doubt about {doubtful}."
        if len(trials):
            more = count(int(trials.median()), "more trial")
            step += f" For {count(len(trials), 'series')}, about {more} a side should do."
        if len(runs):
            step += f" Only more runs, or interleaving, can settle {count(len(runs), 'series')}."
        yield step
    if not broken and rows["failed_new"].any():
        yield "Find out why some trials failed; the table of every series has the causes."
    if not comparison.failed and (rows["verdict"] == Verdict.NEW.value).all():
        yield "Measure a baseline: nothing could be compared."
