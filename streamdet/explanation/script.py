"""An explanation in words, as the paper's action script, and as plain data."""

from typing import Any

from streamdet.explanation.terms import Explanation, Term

TOLD, LISTED = 2, 5  # terms of each sort, for each keyframe


def wording(term: Term, names: tuple[str, ...]) -> str:
    parts = [
        names[poselet] if present else f"no {names[poselet]}"
        for poselet, present in zip(term.poselets, term.present, strict=True)
    ]
    return ", then ".join(parts) + (" just before" if term.kind == "lately" else "")


def script(explanation: Explanation) -> list[str]:
    """A sentence for each keyframe, and one that adds them up."""
    names, lines, sums = explanation.model.poselets.names, [], []
    for n, moment in enumerate(explanation.keyframes):
        terms = explanation.strongest(n, TOLD)
        alone = [wording(term, names) for term in terms if term.kind == "now"]
        line = f"{'Then' if n else 'First'}, at {moment.time:.2f} s: "
        line += ", ".join(alone) or "nothing telling"
        if pairs := [term for term in terms if term.kind == "pair"]:
            line += f". The strongest link to the next keyframe is {wording(pairs[0], names)}"
        lines.append(line + ".")
        sums.append(explanation.unary(n).sum() + explanation.pairs(n).sum())
    added = " ".join(f"{value:+.2f}" for value in sums)
    return [
        *lines,
        f"Keyframes {added} and bias {explanation.bias:+.2f} make {explanation.score:.2f}.",
    ]


def as_data(explanation: Explanation) -> dict[str, Any]:
    """The bias and every keyframe's contributions add up to the score."""
    names, keyframes = explanation.model.poselets.names, []
    for n, (time, (region, _, boxes), _) in enumerate(explanation.keyframes):
        terms = explanation.strongest(n, LISTED)
        whole = float(explanation.unary(n).sum() + explanation.pairs(n).sum())
        listed = [
            {
                "kind": term.kind,
                "poselets": [names[i] for i in term.poselets],
                "present": list(term.present),
                "value": term.value,
                "box": boxes[term.poselets[0]].round().tolist() if term.is_in_view else None,
            }
            for term in terms
        ]
        others = {"kind": "others", "value": whole - sum(term.value for term in terms)}
        keyframes.append({"time": time, "box": region.box, "contributions": [*listed, others]})
    return {"score": explanation.score, "bias": explanation.bias, "keyframes": keyframes}
