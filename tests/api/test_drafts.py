import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lobekit.io.drafts import draft_of

ARCHIVE, TABLE, PICTURE = b"PK\x03\x04\0\0", b"a,b\n1,2\n", b"\x89PNG\r\n\x1a\n\0"


def save(path, content):
    with draft_of(path) as draft:
        assert draft.name == path.name
        draft.write_bytes(content)


@pytest.mark.parametrize("old", [b"", TABLE + b"3,4\n", "a\tb\n".encode("utf-16")])
def test_a_draft_replaces_its_own_kind_and_keeps_the_mode(tmp_path, old):
    (path := tmp_path / "x.csv").write_bytes(old)
    path.chmod(0o600)
    mode = path.stat().st_mode
    with ThreadPoolExecutor() as pool:
        pool.submit(save, path, TABLE).result()
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], TABLE)
    assert path.stat().st_mode == mode


@pytest.mark.parametrize(
    ("old", "new"), [(TABLE, ARCHIVE), (ARCHIVE, TABLE), (ARCHIVE, PICTURE), (b"\7\0\1", TABLE)]
)
def test_another_kind_is_never_replaced(tmp_path, old, new):
    (path := tmp_path / "x.csv").write_bytes(old)
    with pytest.raises(ValueError, match="choose another name"):
        save(path, new)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "x.csv").write_bytes(TABLE)
    program = (
        "import signal; from lobekit.io.drafts import draft_of\n"
        "with draft_of('x.csv') as outer, draft_of('y.csv') as inner:\n"
        "    outer.write_text('half'); signal.raise_signal(signal.SIGTERM)"
    )
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path)
    assert ended.returncode == -signal.SIGTERM
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], TABLE)


def test_signal_handlers_are_left_as_they_were(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    save(tmp_path / "x.csv", TABLE)
    assert signal.getsignal(signal.SIGTERM) == before
