"""The page of `evaluate --report`: every measure of the paper, beside the paper's own figure."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np

from streamdet.evaluation import plots
from streamdet.evaluation.ablations import Ablated, Variant
from streamdet.evaluation.clips import SHARES, ClipOutcome
from streamdet.evaluation.figures import (
    Figures,
    Outcome,
    as_lines,
    interval,
    named_rightly,
    summarise,
)
from streamdet.evaluation.streams import Located, StreamOutcome
from streamdet.files import write_text
from streamdet.progress import Progress

# What Raptis and Sigal report on UT-Interaction set 1, with drawn boxes.
PAPER_BY_SHARE = {0.5: 0.733, 0.7: 0.933, 1.0: 0.933}
PAPER_BY_KEYFRAMES = {4.0: 0.933}
PAPER_ROC_POINT = 0.2, 0.79
PAPER_TABLE_2 = {
    ("pooled", "both"): 0.77,
    ("unary", "templates"): 0.82,
    ("unary", "bags"): 0.70,
    ("full", "bags"): 0.77,
    ("full", "both"): 0.933,
}
PAPER_TABLE_3 = {"0.25": 0.867, "0.5": 0.867, "0.75": 0.833, "1": 0.8}

LOCALISATIONS = (0.0, 0.25, 0.5, 0.75)  # σ of the paper's Figure 5b
FALSE_RATES = np.linspace(0, 1, 101)

_METHODS = {
    "words": "Baseline: bag of words, χ² SVM",
    "pooled": "Baseline: max-pooled poselets, χ² SVM",
    "unary": "Keyframes, unary terms only",
    "full": "Keyframes, unary and pairwise terms",
}
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>streamdet evaluation</title>
<style>body{font:15px sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}img{max-width:100%}
table{border-collapse:collapse}td,th{padding:.3em .9em;border-bottom:1px solid #ccc;text-align:left}
</style><h1>streamdet evaluation</h1>"""


class Report:
    def __init__(self, folder: Path, method: str) -> None:
        self._folder = folder
        self._page = [_HEAD]
        self._say(f"{method} Brackets hold 95% intervals. The paper's figures are for "
                  "UT-Interaction set 1, whatever the data here.")  # fmt: skip

    def write(
        self,
        figures: Figures,
        outcomes: Sequence[Outcome],
        ablated: Sequence[Ablated],
        progress: Progress,
    ) -> None:
        self._figures = dict(figures)
        self._table(("Measure", "Here"), as_lines(self._figures))
        if clips := [outcome for outcome in outcomes if isinstance(outcome, ClipOutcome)]:
            self._clips(clips)
        if ablated := [clip for clip in ablated if clip]:
            self._ablations(ablated)
        if streams := [outcome for outcome in outcomes if isinstance(outcome, StreamOutcome)]:
            self._streams(streams, progress)
        write_text(self._folder / "report.json", json.dumps(self._figures, indent=1))
        write_text(self._folder / "report.html", "\n".join(self._page))

    def _clips(self, clips: Sequence[ClipOutcome]) -> None:
        plots.confusion(self._picture("Confusion matrix", "confusion"), clips)
        curve = {share: (named_rightly(clips, share), len(clips)) for share in SHARES}
        path = self._picture("Accuracy against the share observed", "observed")
        plots.accuracy(path, "Share of each clip observed", curve, PAPER_BY_SHARE)
        self._figures["accuracy_by_share"] = {s: round(a / b, 4) for s, (a, b) in curve.items()}

    def _ablations(self, ablated: Sequence[Ablated]) -> None:
        shared = [variant for variant in ablated[0] if all(variant in clip for clip in ablated)]
        shared.sort(key=lambda v: (list(_METHODS).index(v.method), v.keyframes, v.poselets))
        clips = {variant: [clip[variant] for clip in ablated] for variant in shared}
        total = len(ablated)

        def row(variant: Variant) -> tuple[str, ...]:
            cells = (_percent(named_rightly(clips[variant], share), total) for share in (1.0, 0.5))
            paper = PAPER_TABLE_2.get(variant[:2]) if variant.keyframes in (0, 4) else None
            head = _METHODS[variant.method], variant.poselets, str(variant.keyframes or "")
            return *head, *cells, f"{paper:.1%}" if paper else ""

        self._heading("Ablations and baselines (the paper's Table 2)")
        columns = "Method", "Poselets", "Keyframes", "Whole clips", "First halves", "The paper"
        self._table(columns, map(row, shared))
        self._figures["ablations"] = [
            variant._asdict() | summarise(clips[variant]) for variant in shared
        ]
        varied = next((v.poselets for v in shared if v.keyframes == 2), None)
        curve: plots.Curve = {
            variant.keyframes: (named_rightly(clips[variant], 1.0), total)
            for variant in shared
            if variant[:2] == ("full", varied)
        }
        path = self._picture("Accuracy against the number of keyframes", "keyframes")
        plots.accuracy(path, "Keyframes", curve, PAPER_BY_KEYFRAMES)

    def _streams(self, streams: Sequence[StreamOutcome], progress: Progress) -> None:
        if labels := self._figures["labels"]:
            self._heading("Detection by keyframes (the paper's Table 3)")
            self._table(
                ("Share of the keyframes inside the label", "Here", "The paper"),
                (
                    (least, _percent(round(share * labels), labels), f"{PAPER_TABLE_3[least]:.1%}")
                    for least, share in self._figures["keyframe_detection"].items()
                ),
            )
        if curves := localisation_roc([one for stream in streams for one in stream.located]):
            path = self._picture("Localisation ROC", "localisation")
            plots.roc(path, FALSE_RATES, curves, PAPER_ROC_POINT)
            self._figures["localisation_at_20_percent"] = {
                least: round(curve[20], 4) for least, curve in curves.items()
            }
        if proposals := self._figures.get("proposals"):
            path = self._picture("Proposals, with all videos in one ranking", "proposals")
            plots.proposal_recall(path, proposals)
        self._heading("Timelines")
        self._say(
            "Blue: labels. Line: probability. Green: hits. Red: false alarms. Grey: withdrawn."
        )
        for n, stream in enumerate(progress(streams, desc="Drawing", total=len(streams)), 1):
            plots.timeline(self._picture("", f"timeline-{n}"), stream)

    def _heading(self, text: str) -> None:
        self._page.append(f"<h2>{escape(text)}</h2>")

    def _say(self, text: str) -> None:
        self._page.append(f"<p>{escape(text)}</p>")

    def _picture(self, heading: str, name: str) -> Path:
        if heading:
            self._heading(heading)
        self._page.append(f'<img src="{name}.png" alt="{name}">')
        return self._folder / f"{name}.png"

    def _table(self, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        self._page += [
            "<table>",
            line("th", columns),
            *(line("td", row) for row in rows),
            "</table>",
        ]


def localisation_roc(located: Sequence[Located]) -> dict[float, np.ndarray]:
    """For each σ, the mean true positive rate of the actions at each of `FALSE_RATES`.

    A right chain counts only if it is also localised to σ. A wrong one counts wherever it lies.
    """
    curves: dict[float, list[np.ndarray]] = {least: [] for least in LOCALISATIONS}
    for action in {one.action for one in located}:
        right = [one for one in located if one.action == action and one.is_right]
        wrong = [one.score for one in located if one.action == action and not one.is_right]
        if right and wrong:
            bars = np.array([*sorted(wrong, reverse=True), -np.inf])
            bars = bars[(FALSE_RATES * len(wrong) + 1e-9).astype(int), None]
            for least, found in curves.items():
                scores = [one.score if one.localisation >= least else -np.inf for one in right]
                found.append((scores > bars).mean(1))
    return {least: np.mean(found, axis=0) for least, found in curves.items() if found}


def _percent(part: int, whole: int) -> str:
    low, high = interval(part, whole)
    return f"{part / whole:.1%} [{low:.0%} to {high:.0%}]"
