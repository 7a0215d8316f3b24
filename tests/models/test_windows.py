from itertools import pairwise

import pytest

from hindgate.adapters.local_models import windows
from hindgate.adapters.local_models.errors import Refused


def pair(first, second):
    return [None, *[0] * first, None, *[1] * second, None]


def test_a_pair_that_just_fits_is_one_window():
    assert windows.split(pair(50, 11), 0, 64) == [list(range(64))]


@pytest.mark.parametrize("length", [52, 85, 86, 1000])
@pytest.mark.parametrize("side", [0, 1])
def test_windows_overlap_and_cover_the_long_side_and_each_holds_the_other(side, length):
    sides = pair(10, length) if side else pair(length, 10)
    fixed = {position for position, owner in enumerate(sides) if owner != side}
    found = windows.split(sides, side, 64)
    assert all(len(window) == 64 and window == sorted(window) and fixed < set(window) for window in found)
    assert all(set(a) & set(b) > fixed for a, b in pairwise(found))
    assert set().union(*found) == set(range(len(sides)))


def test_a_fixed_side_that_leaves_no_room_is_refused():
    with pytest.raises(Refused, match=r"Text 1 .* shorten it"):
        windows.split(pair(5, 70), 0, 64)
