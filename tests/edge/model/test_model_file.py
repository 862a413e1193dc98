import hashlib

import numpy as np
import pytest
import safetensors.numpy

from lotwatch_edge.model import file
from lotwatch_edge.model.file import decode_model, encode_model, load_model
from lotwatch_edge.model.learned import Learned
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from tests.walks import FLAT, facts, random_learned

LEARNED = random_learned(units=4, chunks=2)
ARRAYS = LEARNED.arrays()
DATA = encode_model(facts(camera="north-1"), LEARNED)


def test_round_trip(tmp_path):
    (tmp_path / "m").write_bytes(DATA)
    model = load_model(tmp_path / "m")
    assert (model.sha256, model.camera, model.perspective) == (hashlib.sha256(DATA).hexdigest(), "north-1", FLAT)
    assert encode_model(model.facts, model.learned) == DATA
    assert np.array_equal(safetensors.numpy.load_file(tmp_path / "m")["weights"], ARRAYS["weights"])


def test_a_scale_guessed_from_speeds_is_no_perspective():
    assert decode_model(encode_model(facts(scale_from="speeds"), LEARNED), "m").perspective is None


def test_every_cut_and_every_changed_byte_is_refused():
    for place in range(len(DATA)):
        changed = [DATA[:place] + bytes([DATA[place] ^ bits]) + DATA[place + 1 :] for bits in (1, 0x29, 0x80)]
        for damaged in (DATA[:place], DATA + b" ", *changed):
            with pytest.raises(InputError, match=r"^m: .+\Z"):
                decode_model(damaged, "m")


@pytest.mark.parametrize(
    "change",
    [
        {"weights": ARRAYS["weights"][:7]},
        {"weights": ARRAYS["weights"].astype(np.float32)},
        {"rarity": ARRAYS["rarity"][:3]},
        {"paces": ARRAYS["paces"] * 0},
        {"paces": ARRAYS["paces"][..., 0]},
        {"impatience": ARRAYS["impatience"][:2]},
        {"remoteness": ARRAYS["remoteness"][:0]},
        {"lateral": ARRAYS["lateral"][:, :1]},
        {"stride": ARRAYS["stride"] * 0},
    ],
)
def test_arrays_that_would_mislead_a_kernel_are_refused(change):
    changed = Learned(*(part._make(change.get(name, ARRAYS[name]) for name in part._fields) for part in LEARNED[:3]))
    with pytest.raises(InputError, match=f"not a valid model: {next(iter(change))}"):
        decode_model(encode_model(facts(), changed), "m")


def test_a_threshold_of_zero_is_refused():
    zeroed = facts()
    zeroed.sensitivity.ladder["speed"][3] = 0
    with pytest.raises(InputError, match="ladder"):
        decode_model(encode_model(zeroed, LEARNED), "m")


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file, "VERSION", file.VERSION + 1)
        newer = encode_model(facts(), LEARNED)
    with pytest.raises(InputError, match="newer"):
        decode_model(newer, "m")


@pytest.mark.parametrize(("name", "cause"), [("missing", "No such file"), (".", "directory"), ("large", "larger")])
def test_files_that_are_no_model(tmp_path, name, cause):
    with (tmp_path / "large").open("wb") as large:
        large.truncate(1 << 30)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / name)


def test_it_fits_its_own_view_at_any_resolution():
    model = decode_model(DATA, "m")
    model.check_fits(Size(1024, 768), "north-1")
    model.check_fits(Size(160, 120), None)
    with pytest.raises(InputError, match="aspect ratio"):
        model.check_fits(Size(1280, 720), "north-1")
    with pytest.raises(InputError, match="'north-1', not 'south-2'"):
        model.check_fits(Size(320, 240), "south-2")
