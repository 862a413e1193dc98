"""An IP camera on loopback: H.264 over RTP, interleaved in the RTSP connection (RFC 2326 and RFC 6184)."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction
from itertools import count

import av
import numpy as np

DESCRIPTION = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=yard\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
    "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)
FPS = 50
PASSWORD = "hunter2@/"


class RtspServer(socketserver.ThreadingTCPServer):
    """`mood` is "well", "silent" (it says nothing), "garbled" (it sends no whole picture) or "gone" (it hangs up)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Session)
        self.mood, self.size, self.plays, self.sent = "well", (160, 120), 0, 0
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"rtsp://admin:hunter2%40%2F@{self.address}/yard"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.mood = "gone"
        self.shutdown()
        self.server_close()


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            while self.server.mood != "gone" and (request := self.next_request()):
                if self.server.mood != "silent" and self.answer(request) and request.startswith("PLAY"):
                    self.play()
                    return

    def next_request(self):
        lines = []
        while self.rfile.peek(1)[:1].isalpha() and (line := self.rfile.readline()):
            lines.append(line.decode())
        if lines:
            self.rfile.readline()
        return "".join(lines)

    def answer(self, request):
        status, headers, body = "200 OK", "Session: 1\r\n", ""
        if base64.b64encode(f"admin:{PASSWORD}".encode()).decode() not in request:
            status, headers = "401 Unauthorized", 'WWW-Authenticate: Basic realm="yard"\r\n'
        elif "/yard" not in request.split()[1]:
            status = "404 Not Found"
        elif request.startswith("DESCRIBE"):
            headers, body = "Content-Type: application/sdp\r\n", DESCRIPTION
        elif request.startswith("SETUP"):
            status = status if "RTP/AVP/TCP" in request else "461 Unsupported Transport"
            headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
        sequence = re.search(r"CSeq: \d+", request)[0]
        self.wfile.write(
            f"RTSP/1.0 {status}\r\n{sequence}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        return status == "200 OK"

    def play(self):
        """The picture is one grey, which says how many frames the server has sent."""
        server, sequence, size = self.server, count(), self.server.size
        server.plays += 1
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height = size
        encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, FPS), FPS
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10", "threads": "1", "qp": "1"}
        started = time.monotonic()
        for index in count():
            time.sleep(max(0, started + index / FPS - time.monotonic()))
            if server.mood == "gone" or server.size != size:
                return
            if server.mood == "silent":
                while self.rfile.readline():
                    pass
                return
            server.sent += 1
            planes = np.full((size[1] * 3 // 2, size[0]), 16 + server.sent // 5 % 200, np.uint8)
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts = index
            units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encoder.encode(picture))))[1:]
            for unit in units if server.mood == "well" else [b"\x41\x80" + b"\0\0\3" * 9]:
                flags = 96 | (0x80 if unit is units[-1] else 0)
                packet = struct.pack("!BBHII", 0x80, flags, next(sequence) % 65536, index * 90_000 // FPS, 1) + unit
                self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)
