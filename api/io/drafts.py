"""Replace a file all at once, and only with another of its kind."""

import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# How each kind of file begins. The first match counts.
_KINDS = {
    "a model or other archive": rb"PK\x03\x04",
    "an NPY array": rb"\x93NUMPY",
    "a WAV recording": rb"RIFF|RIFX|RF64",
    "an EDF recording": rb"0[ \0]{7}[^\n]{160}\d\d\D\d\d\D",
    "a BDF recording": rb"\xffBIOSEMI",
    "a picture": rb"\x89PNG|\xff\xd8\xff|%PDF|%!PS|II\*\0|MM\0\*|(?s:<\?xml.*<svg)",
    "text": rb"\xff\xfe|\xfe\xff|[^\0]*\Z",
    "binary data": rb"",
}
_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]
_open_folders: dict[str, int] = {}  # with the process that made each, since a fork inherits them


@contextmanager
def draft_of(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` if the block ends without an error.

    The draft has the name of `path`, in a temporary folder beside it. Whatever goes wrong, an
    earlier file stays whole. One whose content is of another kind than the draft's is never
    replaced: that raises `ValueError`.
    """
    path = Path(path)
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not an ordinary file")
    if not target.parent.is_dir():
        raise ValueError(f"the folder {path.parent} does not exist")
    with _folder_beside(target) as folder:
        yield (draft := Path(folder, path.name))
        check_kind(path, kind_of(draft))
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def kind_of(path: Path) -> str:
    """What a file holds, by its first bytes: "text", "a picture", "a model or other archive"..."""
    with path.open("rb") as file:
        start = file.read(1024)
    return next(kind for kind, signature in _KINDS.items() if re.match(signature, start))


def check_kind(path: Path, kind: str) -> None:
    """Refuse an output's name if it belongs to a file that holds something other than `kind`."""
    if path.is_file() and path.stat().st_size and (found := kind_of(path)) != kind:
        raise ValueError(
            f"{path} holds {found}, and the output is {kind}; choose another name, or delete it"
        )


@contextmanager
def _folder_beside(target: Path) -> Iterator[str]:
    """A temporary folder that is removed even if a signal ends the process."""
    # A program's own handlers stay, and only the main thread may set any.
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [stop for stop in _STOPS if is_main and signal.getsignal(stop) == signal.SIG_DFL]
    # Not hidden, so that what a power cut leaves behind can be seen.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix="lobekit-draft-") as folder:
        _open_folders[folder] = os.getpid()
        for stop in unhandled:
            signal.signal(stop, _tidy_and_stop)
        try:
            yield folder
        finally:
            for stop in unhandled:
                if signal.getsignal(stop) is _tidy_and_stop:
                    signal.signal(stop, signal.SIG_DFL)
            del _open_folders[folder]


def _tidy_and_stop(stop: int, _: object) -> None:
    for folder, maker in list(_open_folders.items()):
        if maker == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)
    signal.signal(stop, signal.SIG_DFL)
    signal.raise_signal(stop)
