import numpy as np
import pytest
from disturbances import DISTURBANCES, clutter, shaken
from support import moving_blocks, observe

from streamdet import StreamdetError
from streamdet.boxes import holds_centre
from streamdet.features.zones import Zones

UPPER, LOWER = (20, 20, 180, 110), (280, 240, 440, 330)


def two_movers(time):
    return moving_blocks(time, UPPER[:2], LOWER[:2])


def test_two_movers_keep_regions_of_their_own():
    seen = observe(two_movers, 2)[3:]
    assert {frozenset(view.region.id for view in views) for views in seen} == {frozenset([1, 2])}
    upper, lower = sorted(view.region.box for view in seen[-1])
    assert holds_centre(UPPER, upper)
    assert holds_centre(LOWER, lower)


def test_a_region_rests_in_a_pause_and_keeps_its_id():
    seen = observe(lambda t: moving_blocks(np.interp(t, (0, 1, 5, 6), (0, 1, 1, 2)), (20, 20)), 6)
    assert seen[4 * 15] == []
    assert [[view.region.id for view in seen[frame]] for frame in (10, 25, -1)] == [[1]] * 3


@pytest.mark.parametrize("fps", [10, 15, 60])
@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_makes_no_region(name, fps):
    still = clutter(0)
    assert not any(observe(lambda t: DISTURBANCES[name](still, t), 2.2, fps))


def test_a_mover_is_found_through_a_shaking_camera():
    def picture_at(time):
        blocks = moving_blocks(time, LOWER[:2])
        return shaken(np.where(blocks == 128, clutter(0), blocks), time)

    (view,) = observe(picture_at, 1.5)[-1]
    np.testing.assert_allclose(view.region.box, (290, 240, 405, 330), atol=20)


@pytest.mark.parametrize(
    ("zones", "kept"),
    [
        ({"watch": [[(0, 0), (400, 0), (0, 300)]]}, [UPPER]),
        ({"ignore": [[(0, 0), (400, 0), (0, 300)]]}, [LOWER]),
        (
            {
                "watch": [[(0, 0), (480, 0), (480, 360), (0, 360)]],
                "ignore": 2 * [[(0, 0), (400, 0), (0, 300)]],
            },
            [LOWER],
        ),
        ({"watch": [[(400, 0), (480, 0), (480, 90)]]}, []),
    ],
)
def test_zones_choose_what_is_seen(zones, kept):
    boxes = [view.region.box for view in observe(two_movers, 1.5, **zones)[-1]]
    assert len(boxes) == len(kept)
    assert all(map(holds_centre, kept, boxes))


@pytest.mark.parametrize(
    "polygon",
    [[], [(0, 0), (9, 9)], (0, 0, 9, 9), "door", [(0, 0), (1, 0), (1, 1)], [(np.nan, 0)] * 3],
)
def test_a_bad_zone_is_refused(polygon):
    with pytest.raises(StreamdetError, match="a zone"):
        Zones(watch=[polygon])
