"""Floors on real footage, with the default settings."""

import json

import pytest


@pytest.mark.parametrize(("scene", "floor"), [("pets2001-carpark", 0.78), ("cdnet-highway", 0.93)])
def test_masks(lotwatch, data, scene, floor):
    (run,) = json.loads(lotwatch("evaluate", data / scene, "--json").stdout)["evaluations"]
    assert run["masks"]["f"] >= floor


VARIANTS = ("original", "mirrored", "reversed", "half")


@pytest.fixture(scope="module")
def tracks(lotwatch, data):
    done = lotwatch("evaluate", data / "pets09-s2l1", "--json", *(f"--variant={name}" for name in VARIANTS))
    return {run["variant"]: run["tracks"] for run in json.loads(done.stdout)["evaluations"]}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("measure", "floor"), [("mota", 0.85), ("idf1", 0.75)])
def test_tracks(tracks, variant, measure, floor):
    assert tracks[variant][measure] >= floor
