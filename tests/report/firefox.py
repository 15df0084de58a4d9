"""Headless Firefox, driven by its Marionette protocol on a port of its own choosing."""

import json
import socket
import subprocess
import time

PATIENCE = 120  # seconds


def wait_for(is_ready):
    deadline = time.monotonic() + PATIENCE
    while not is_ready():
        assert time.monotonic() < deadline, "Firefox does not answer."
        time.sleep(0.05)


class Firefox:
    """One tab that is offline, and that saves its downloads in `folder`."""

    def __init__(self, program, folder):
        preferences = {
            "marionette.port": 0,
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(folder),
        }
        self.folder, self.profile = folder, folder / "profile"
        self.profile.mkdir()
        lines = (
            f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in preferences.items()
        )
        (self.profile / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", self.profile]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.stream = None

    def start(self):
        port = self.profile / "MarionetteActivePort"
        wait_for(lambda: port.exists() and port.read_text())
        with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("NewSession")

    def open(self, path, width):
        """In a frame, since no window can be as narrow as a phone."""
        frame = self.folder / "frame.html"
        frame.write_text(
            f'<body style="margin: 0"><iframe src="{path.as_uri()}" {width=} height=700 frameborder=0>'
        )
        self.call("Navigate", url=frame.as_uri())
        self.call("SwitchToFrame", id=0)

    def evaluate(self, script):
        return self.call("ExecuteScript", script=f"return {script}")["value"]

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert error is None, error
        return result

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has stopped."
            length += digit
        return json.loads(self.stream.read(int(length)))

    def close(self):
        if self.stream:
            self.stream.close()
        with self.process:
            self.process.terminate()
