"""Snippets, candidates, suppression and recall, each against a slow and obvious version."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import mirror, random_region

from streamdet import Event, load_model
from streamdet.evaluation.proposals import METHODS, Proposed, recall_figures
from streamdet.features.observer import View
from streamdet.features.regions import Region
from streamdet.proposals.candidates import (
    Candidates,
    Proposal,
    Timeline,
    slide,
    tiou,
    usual_lengths,
)
from streamdet.proposals.dictionary import Judge
from streamdet.proposals.proposer import MOST_OVERLAP, Proposer, Slider, Suppressor
from streamdet.proposals.snippets import FEATURES, Snippet, describe, snip
from streamdet.proposals.unclaimed import claims
from streamdet.training.labels import Label, Video

LEFT, RIGHT = (0, 0, 50, 100), (200, 0, 250, 100)


def random_frames(seed, times):
    """Two regions that come and go."""
    rng = np.random.default_rng(seed)
    pool = [random_region(rng)[1] for _ in range(9)]
    for time in times:
        there = [(id, box) for id, box in enumerate((LEFT, RIGHT)) if (time + 4 * id) % 11 < 6]
        yield [View(Region(*one, 1.0), pool[rng.integers(9)]) for one in there], float(time)


def test_a_mirror_image_is_described_alike():
    (grid, *_), cells = random_region(np.random.default_rng(0))
    mirrored = cells._replace(values=mirror(grid).reshape(-1, grid.shape[2]))
    upturned = cells._replace(values=grid[::-1].reshape(-1, grid.shape[2]))
    assert describe(mirrored) == pytest.approx(describe(cells), abs=1e-6)
    assert describe(upturned) != pytest.approx(describe(cells), abs=1e-3)


def test_snippets_do_not_depend_on_the_frame_rate():
    view = View(Region(1, LEFT, 1.0), random_region(np.random.default_rng(0))[1])
    slow, fast = (snip(([view], t) for t in np.linspace(0, 0.5, n))[-1][0][0] for n in (6, 16))
    assert slow.features == pytest.approx(fast.features, abs=1e-6)


def test_lengths_are_the_modes_of_the_durations():
    durations = [0.95, 1, 1.05] * 5 + [3.8, 4, 4.2] * 3 + [500]
    assert usual_lengths([durations]) == pytest.approx([1, 4], abs=0.02)
    assert usual_lengths([[4] * 50, [1, 1]]).tolist() == [1, 4]
    assert usual_lengths([[0.01, 500]]).tolist() == [0.5, 60]


def test_each_length_slides_by_a_tenth_of_itself():
    expected = [(5, 7), (5.2, 7.2), (5.4, 7.4), (5, 7.5)]
    assert slide([2, 2.5, 3], 5, 5, 7.5) == pytest.approx(np.array(expected))


def test_a_candidate_follows_its_region_through_a_merge_and_ignores_a_bystander():
    def moment(time):
        own = [(1, LEFT)] if 1 < time < 6 else [(3, (0, 0, 90, 100))] if time > 6 else []
        regions = [Region(id, box, 1.0) for id, box in [(2, RIGHT), *own]]
        return [Snippet(region, np.full(FEATURES, region.id)) for region in regions], time

    timeline = Timeline([moment(time) for time in np.arange(0, 8, 0.1)])
    found = timeline.candidates(np.array([[0.0, 8.0]]))
    assert found.snippets[..., 0].tolist() == [[2] * 8, [0, 1, 1, 1, 1, 1, 3, 3]]
    assert found.boxes.tolist() == [list(RIGHT), [0, 0, 90, 100]]


@pytest.mark.parametrize("batch", [0.3, 10])
def test_a_stream_gives_the_candidates_of_the_whole(batch):
    frames, lengths = list(random_frames(0, 100 + np.arange(0, 30, 1 / 15))), [1.0, 3.7]
    whole = Timeline(snip(frames)).candidates(slide(lengths, 100, 100, 130))
    slider = Slider(lengths, batch)
    cuts = [cut for frame in frames if (cut := slider.update(*frame))] + [slider.finish(130)]

    def rows(cut):
        table = np.column_stack([cut.spans, cut.boxes, cut.snippets.sum((1, 2))])
        return sorted(map(tuple, table.round(4).tolist()))

    assert sorted(row for cut in cuts for row in rows(cut)) == rows(whole) != []


def test_no_candidate_spans_a_break_in_the_stream():
    slider, times = Slider([2.0]), [*np.arange(0, 3, 0.1), *np.arange(0, 3, 0.1) + 11e8]
    cuts = [cut for frame in random_frames(0, times) if (cut := slider.update(*frame))]
    before, after = (cut.spans for cut in (*cuts, slider.finish(times[-1])))
    assert before.max() < 3 and after.min() == 11e8


@pytest.mark.parametrize("seed", range(5))
def test_suppression_on_a_stream_is_greedy_suppression_of_the_whole(seed):
    spans = slide([1, 2.3, 5], 0, 0, 60)
    scores = np.random.default_rng(seed).random(len(spans)) + seed * np.sin(spans[:, 0] / 9) + 9
    expected = []
    for i in np.argsort(-scores):
        if tiou(spans[i], spans[expected]).max(initial=0) <= MOST_OVERLAP:
            expected.append(i)

    suppressor, found = Suppressor(5), []
    for now in range(1, 61):
        new = np.ceil(spans[:, 1]) == now
        suppressor.add(Candidates(spans[new], None, np.zeros((new.sum(), 4)), None), scores[new])
        found += suppressor.settle(now)
    assert len(found) > len(expected) / 2
    found += suppressor.settle()
    assert sorted(one.score for one in found) == sorted(scores[expected])


@pytest.mark.parametrize(("by_place", "count"), [(False, 1), (True, 2)])
def test_activity_in_two_places_can_be_kept_apart(by_place, count):
    suppressor, boxes = Suppressor(1, by_place=by_place), np.array([LEFT, RIGHT, LEFT])
    suppressor.add(Candidates(np.array([[0, 1]] * 3), None, boxes, None), np.array([0.9, 0.8, 0.7]))
    assert len(suppressor.settle()) == count


def test_memory_does_not_grow_with_the_stream():
    def peak(seconds):
        judge = Judge(load_model("interactions").dictionary)
        proposer = Proposer(judge, Slider(judge.lengths), Suppressor(judge.lengths[-1]))
        tracemalloc.start()
        frames = random_frames(0, (n / 3 for n in range(3 * seconds)))
        count = sum(len(proposer.update(*frame)) for frame in frames)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count > seconds / 10
        return most

    assert peak(600) < 1.3 * peak(60)


def test_an_event_claims_only_its_own_time_and_place():
    event = Event(1, "ended", "kick", 0.9, 12, 10, 12, 4, 4, LEFT)
    proposal = Proposal(9, 13, 0.9, (20, 20, 90, 90))
    assert claims(event, proposal)
    assert not claims(event, replace(proposal, box=RIGHT))
    assert not claims(event, replace(proposal, start=11.8, end=15))


def test_recall_keeps_the_best_of_all_videos_together():
    def proposed(labels, rows):
        video = Video(Path("a"), "", tuple(Label(*label, None, "") for label in labels))
        return Proposed(video, 100, dict.fromkeys(METHODS, np.reshape(rows, (-1, 3))))

    videos = [
        proposed([("kick", 10, 14), ("hug", 20, 24)], [(20, 24, 0.1), (10, 13, 0.8)]),
        proposed([], [(10, 14, 0.9), (20, 24, 0.5), (30, 34, 0.4)]),
        proposed([], []),
    ]
    figures = recall_figures(videos)["induced"]
    assert (figures["recall"], figures["average_recall"]) == (0.5, 0.3)  # tIoU 0.75: 6 bars of 10
    assert [figures["recall_by_count"][n] for n in ("0.5", "1", "2", "4")] == [0, 0.5, 0.5, 1]
    assert [figures["recall_by_tiou"][least] for least in ("0.75", "0.8")] == [0.5, 0]
    assert recall_figures(videos, "hug")["induced"]["recall"] == 0
    assert recall_figures(videos[1:]) == recall_figures([]) == {}
