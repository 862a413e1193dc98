"""Through the Judge, with a model trained on two lanes and no bays."""

import pytest

from lotwatch_edge.sightings import Kind
from tests.edge.detectors.test_judge import watch
from tests.walks import model_of, ordinary, sightings, walk


def trained(*others):
    return model_of(ordinary(100, seed=1), *others)


@pytest.fixture(scope="module")
def model():
    return trained()


def kinds(model, path):
    return [incident.kind for incident in watch(sightings(path), model=model)[0]]


@pytest.mark.parametrize("x", [70, 160, 250])
def test_getting_into_or_out_of_a_car_is_normal_at_an_unused_bay(model, x):
    assert not kinds(model, walk((10, 100), (x, 100), (x, 40), 3, (x + 8, 40)))
    assert not kinds(model, walk((x + 8, 40), (x, 40), 3, (x, 100), (310, 100)))


@pytest.mark.parametrize(
    "way",
    [
        pytest.param([(10, 100), (100, 100), (130, 40), (160, 100), (310, 100)], id="there and back"),
        pytest.param([(10, 100), (160, 100), (160, 5)], id="out of the picture"),
        pytest.param([(160, 5), (160, 100), (310, 100)], id="in from the edge"),
        pytest.param([(40, 70), (40, 40), (290, 40)], id="too long"),
    ],
)
def test_other_detours_are_reported(model, way):
    assert kinds(model, walk(*way)) in (["unusual_place"], ["unusual_route"])


def test_loitering_at_a_bay_is_reported(model):
    assert kinds(model, walk((10, 100), (160, 100), (160, 40), 20)) == ["loitering"]


@pytest.mark.parametrize("speed", [28, 35, 60])
def test_a_runner_is_called_one_whichever_detector_is_first(model, speed):
    assert kinds(model, walk((310, 100), (10, 100), speed=speed)) == ["running"]


@pytest.mark.parametrize(("taken_for", "seconds"), [(Kind.PERSON, 1.5), (Kind.UNKNOWN, 4)])
def test_cars_teach_nothing(model, taken_for, seconds):
    rows, times_ms = sightings(walk((10, 40), (310, 40), speed=50), kind=taken_for)
    rows["kind"][times_ms >= 1000 * seconds] = Kind.VEHICLE
    with_cars = trained(*[(rows, times_ms)] * 50)
    assert with_cars.sha256 == model.sha256
