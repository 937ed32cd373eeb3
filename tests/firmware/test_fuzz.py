import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lobekit.firmware import framing
from lobekit.firmware.board import C_DIR
from lobekit.firmware.link import Kind
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.tools import run

RUNS = int(os.environ.get("LOBEKIT_FUZZ_RUNS", 20_000))
ABSENT = ["HAS_SENSOR", "STORE_BYTES", "SAMPLE_MILLIHERTZ", "RULES", "CHANNELS"]


def piece(kind, sequence, payload=b""):
    body = bytes([kind, 0, sequence, 0]) + payload
    return bytes([1 + 2 * (len(body) // 256), len(body) % 256]) + body


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_the_device_survives_any_bytes_and_then_answers(project, needs, tmp_path, dtype):
    needs("clang")
    model, folder = project(dtype=dtype)
    code, fuzzer, corpus = ModelCode(folder), tmp_path / "fuzzer", tmp_path / "corpus"
    code.bind("stream.c", tmp_path)
    sources = [Path(__file__).with_name("fuzz_stream.c"), code.bind("frame.c", tmp_path)]
    flags = ["-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    flags += [*code.flags, f"-I{tmp_path}", f"-I{C_DIR}", *(f"-D{name}=0" for name in ABSENT)]
    run(["clang", *flags, *sources, *code.sources, "-o", fuzzer], "building")

    corpus.mkdir()
    saved = model.to_bytes()
    parts = [at.to_bytes(4, "little") + saved[at : at + 200] for at in range(0, len(saved), 200)]
    parts.append(len(saved).to_bytes(4, "little"))
    (corpus / "restore").write_bytes(b"".join(piece(Kind.RESTORE, *p) for p in enumerate(parts)))
    for kind in Kind:
        (corpus / kind.name).write_bytes(b"".join(piece(kind, n, bytes(n)) for n in (1, 4, 24)))
    log = run([fuzzer, f"-runs={RUNS}", "-seed=1", "-max_len=1200", corpus], "fuzzing", tmp_path)
    assert f"Done {RUNS} runs" in log


awkward = st.lists(st.sampled_from([0xC0, 0xDB, 0xDC, 0xDD, 0]) | st.integers(0, 255)).map(bytes)


@settings(derandomize=True, deadline=None, database=None)
@given(noise=awkward, body=awkward.filter(len))
def test_the_host_finds_a_frame_after_any_noise(noise, body):
    frames = (noise + framing.encode(body)).split(framing.END)
    assert [found for found in map(framing.decode, frames) if found] == [body]
