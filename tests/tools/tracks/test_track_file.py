from datetime import datetime, timedelta

import numpy as np
import pytest

from lotwatch_edge.sightings import PICTURE, Kind
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_tools.tracks.file import read_track_file

ROWS = [("9", 0.0, 10.5, 20.0), ("9", 1.5, 1200.25, 21.0), ("10", 0.5, 30.0, 40.0), ("10", 2.0, 31.0, 41.125)]
CLEAN = "track,time,x,y\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
HEADER, *LINES = CLEAN.splitlines()
BEFORE_MIDNIGHT = datetime(2024, 1, 31, 23, 59, 59)


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_track_file(tmp_path / "t.csv")

    return read_text


def dated(spelling, start=BEFORE_MIDNIGHT):
    rows = (f'{track},"{start + timedelta(seconds=time):{spelling}}",{x},{y}' for track, time, x, y in ROWS)
    return "\n".join([HEADER, *rows])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.replace(HEADER, " Track ,Time (s),X [px],Y"),
        "Car park, north\n\nsep=,\n" + CLEAN.replace("\n", ",\n\n") + ",,,\n",
        "\n".join([HEADER, *LINES[:1:-1], HEADER, *LINES[1::-1]]),
        "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in (HEADER, *LINES)),
        dated("%Y-%m-%dT%H:%M:%S.%fZ"),
        dated("%Y-%m-%d %H:%M:%S,%f+01:00"),
        dated("%d/%m/%Y %H:%M:%S.%f"),
        dated("%m/%d/%Y %I:%M:%S.%f %p"),
        dated("%d %b %Y %H:%M:%S.%f"),
        dated("%d.%m.%Y %H:%M:%S.%f", datetime(2024, 2, 1, 23, 59, 59)),
        dated("%d/%m/%Y %H:%M:%S.%f", datetime(2024, 2, 1, 12)),
        dated("%H:%M:%S.%f", datetime(2024, 2, 1, 12, 59, 59)),
        "\n".join([HEADER, *(f"{track},{45322.5 + time / 86400},{x},{y}" for track, time, x, y in ROWS)]),
    ],
)
def test_saved_any_way_it_reads_the_same(read, text):
    file = read(text)
    assert file.ids == ["9", "10"]
    assert (file.start_s, file.times_ms.tolist()) == (0, [0, 1500, 500, 2000])
    assert np.column_stack([file.columns["x"], file.columns["y"]]).tolist() == [[x, y] for *_, x, y in ROWS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("\0\1\2", "not a UTF-8 CSV file"),
        (HEADER, "no rows"),
        ("title\ntrack,time,x\n1,2,3", "line 2: no column called y"),
        ("track,time,x,y,X\n", "two columns are called x"),
        (CLEAN + "\n9,3,n/a,4", "line 7: x is 'n/a', not a number"),
        (CLEAN + "9,nan,3,4", "line 6: time is 'nan'"),
        (CLEAN + "9,3,1e12,4", "line 6: x is '1e12', too large"),
        (CLEAN + "9,3,4", "line 6: y is empty"),
        (CLEAN + ",3,4,5", "line 6: track is empty"),
        (CLEAN + "9,3,5,4,5", "line 6: 5 values under 4"),
        (HEADER + '\n9,3,"1,234",4', "decimal or a thousands comma"),
        (dated("%d/%m/%Y %H:%M:%S.%f", datetime(2024, 2, 1, 23, 59, 59)), "day first or month first"),
        (dated("%Y-%m-%d %H:%M"), "line 2: time is .* with seconds"),
        (HEADER + "".join(f"\n1,{index // 10},{index},4" for index in range(50)), "lines 2 and 3: .* the same time"),
        (HEADER + "".join(f"\n1,{index * 100},{index},4" for index in range(50)), "must be in seconds"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read(text)


def test_a_change_of_time_zone_is_no_jump(read):
    file = read(f"{HEADER}\n1,2024-03-31T01:59:59+01:00,1,1\n1,2024-03-31T03:00:00+02:00,2,2")
    assert file.times_ms.tolist() == [0, 1000]


def test_ids_are_kept_as_typed(read):
    ids = ["007", "7", "1.10", "1.1", "Zoë", "NA", "12345678901234567890123"]
    assert sorted(read("\n".join([HEADER, *(f"{track},0,1,1" for track in ids)])).ids) == sorted(ids)


def test_optional_columns_and_the_picture(read):
    file = read("track,time,x,y,height,kind,clear\na,0,160,60,40, Person,0\nb,0,80,20,,CAR,")
    seen = file.tracks(Size(320, 240)).sightings
    assert seen[["x", "height", "kind", "clear"]].tolist() == [
        (PICTURE // 2, PICTURE // 8, Kind.PERSON, 0),
        (PICTURE // 4, 0, Kind.VEHICLE, 1),
    ]
    assert file.extent() == (160, 80)
