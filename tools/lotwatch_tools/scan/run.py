"""One scan, from the archive to the finished folder."""

import os
from contextlib import ExitStack
from pathlib import Path, PurePath
from tempfile import TemporaryFile

import msgspec

from lotwatch_hw.recording import Recording
from lotwatch_tools.scan import folder
from lotwatch_tools.scan.archive import Archive, Choices
from lotwatch_tools.scan.clips import write_clips
from lotwatch_tools.scan.events import find_events
from lotwatch_tools.scan.folder import Summary
from lotwatch_tools.scan.pictures import Pictures
from lotwatch_tools.scan.report import Section, page_of
from lotwatch_tools.scan.tables import Tables
from lotwatch_tools.training.inputs import short_names


def scan_archive(archive: Archive, choices: Choices, out: Path) -> Summary:
    archive.check_suits(choices)
    with folder.replacing_outputs(out, list(archive.sizes)) as draft:
        sections = _write_findings(archive, choices, draft)
        summary = Summary(
            feature=choices.feature,
            paper=choices.paper,
            ambiguous=choices.ambiguous,
            videos=len(sections),
            frames=sum(section.frames for section in sections),
            seconds=round(sum(section.seconds for section in sections), 3),
            abnormal_frames=sum(section.abnormal_frames for section in sections),
            events=sum(section.events for section in sections),
            warnings=[warning.encode(errors="replace").decode() for warning in archive.warnings],
        )
        (draft / folder.REPORT).write_text(page_of(summary, sections), encoding="utf-8", errors="replace")
        (draft / folder.SUMMARY).write_bytes(msgspec.json.encode(summary) + b"\n")
    return summary


def _write_findings(archive: Archive, choices: Choices, draft: Path) -> list[Section]:
    method, sections, event_count = choices.method(), [], 0
    names = short_names([Path(os.path.abspath(path)) for path in archive.sizes]).values()  # noqa: PTH100 (links keep their names)
    with ExitStack() as files:
        spool = files.enter_context(TemporaryFile(dir=draft))  # the system's own temporary folder may be memory
        frames_csv, events_csv = (
            files.enter_context((draft / name).open("w", encoding="utf-8", errors="surrogateescape", newline=""))
            for name in (folder.FRAMES, folder.EVENTS)
        )
        tables = Tables(frames_csv, events_csv)
        pictures = Pictures(spool, lambda path: archive.masked(Recording(path, archive.fps)))
        videos = archive.follow(method, spool, pictures.keeping)
        for path, name, video, verdicts in zip(archive.sizes, names, videos, method.judge(videos), strict=True):
            events = find_events(verdicts, video.times(), event_count + 1)
            event_count += len(events)
            filmed = list(write_clips(draft, pictures, path, video, verdicts, events))
            tables.add_frames(PurePath(name), video.times(), verdicts)
            tables.add_events(PurePath(name), events, set(filmed))
            sections.append(Section.of(name, video, verdicts, len(events), filmed))
    return sections
