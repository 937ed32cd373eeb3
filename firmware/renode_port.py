"""A board under Renode, whose UART is a pseudo-terminal. Nothing is downloaded, and no network
port is opened."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from time import monotonic, sleep

from .image import Image
from .ports import POLL_SECONDS, DeviceError, SerialPort

_START_SECONDS = 120
# The files have fixed names in one folder, so that no path of a user's is read as a command.
_SCRIPT = """
logLevel 3
mach create
machine LoadPlatformDescription $ORIGIN/board.repl
sysbus LoadELF $ORIGIN/image.elf
macro reset "cpu VectorTableOffset {origin:#x}"
runMacro $reset
emulation CreateUartPtyTerminal "terminal" $ORIGIN/line
connector Connect line terminal
start
"""


class RenodePort(SerialPort):
    """Starts Renode, and stops it on closing. The platform names its UART `line`."""

    def __init__(self, name: str, image: Image, baud: int) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        folder = Path(self._scratch.name)
        shutil.copy(str(image.board.renode), folder / "board.repl")
        shutil.copy(image.elf, folder / "image.elf")
        (folder / "run.resc").write_text(_SCRIPT.format(origin=image.board.flash.origin))
        options = ["--console", "--disable-gui", "--plain", "--config", str(folder / "config")]
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                ["renode", *options, "run.resc"],
                cwd=folder,
                # .NET would listen for debuggers, and Renode leave files behind when it is killed.
                env=os.environ | {"DOTNET_EnableDiagnostics": "0", "TMPDIR": str(folder)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        try:
            self._await_start(folder / "log")
            super().__init__(str(folder / "line"), baud)
        except BaseException:
            self._stop()
            raise
        self.name = name

    def _await_start(self, log: Path) -> None:
        deadline = monotonic() + _START_SECONDS
        while "Starting emulation" not in (said := log.read_text(errors="replace")):
            failed = re.search(r"Error E\d|There was an error", said) or self._process.poll()
            if failed or monotonic() > deadline:
                raise DeviceError(f"Renode did not start. {said.strip()}")
            sleep(POLL_SECONDS)

    def _stop(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._scratch.cleanup()

    def close(self) -> None:
        super().close()
        self._stop()
