"""Small real video files for tests."""

from fractions import Fraction

import av
import numpy as np


def walker(count=40, width=160, height=120, empty=10):
    """BGR pictures of a textured yard, which a dark figure starts to cross after `empty` frames."""
    yard = np.random.default_rng(0).integers(150, 190, (height, width, 1), np.uint8).repeat(3, axis=2)
    for index in range(count):
        picture = yard.copy()
        if index >= empty:
            left = width // 16 + (index - empty) * width // 80 % (width * 3 // 4)
            picture[height // 2 : height * 7 // 10, left : left + width // 18] = (60, 30, 20)
        yield picture


def write_video(path, pictures, codec="libx264", pixels="yuv420p", fps=10, stamps_ms=None, prepare=None, **options):
    """`prepare` is given the stream before anything is encoded."""
    with av.open(f"file:{path}", "w", **options) as container:
        stream = container.add_stream(codec, rate=fps)
        stream.pix_fmt, stream.thread_count = pixels, 1
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
            if index == 0:
                stream.width, stream.height = frame.width, frame.height
                if stamps_ms:
                    stream.codec_context.time_base = Fraction(1, 1000)
                if prepare:
                    prepare(stream)
            if stamps_ms:
                frame.pts, frame.time_base = stamps_ms[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
