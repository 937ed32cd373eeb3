import json
import zlib

import numpy as np
import pytest
from zoo import DEVICE_FORMATS, MODELS, build, rough_signal

from lobekit import load


@pytest.fixture
def saved(tmp_path):
    build("lca", "f32").partial_fit(rough_signal(5, calm=20)).save(tmp_path / "m.npz")
    return tmp_path / "m.npz"


def rewrite(path, change):
    with np.load(path) as archive:
        members = dict(archive)
    description = json.loads(members["description"].tobytes())
    change(description)
    members["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(path, **members)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", ["f64", *DEVICE_FORMATS])
@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_continues_identically(name, dtype, tmp_path):
    model = build(name, dtype)
    samples = rough_signal(model.n_features_in_, calm=50)
    model.partial_fit(samples).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.stream(samples), model.stream(samples))
    assert loaded.to_bytes() == model.to_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_truncated_or_altered_files_never_load_as_another_model(saved):
    content, original = saved.read_bytes(), load(saved)
    for at in range(0, len(content), 5):
        saved.write_bytes(content[:at])
        with pytest.raises(ValueError, match="damaged"):
            load(saved)
        saved.write_bytes(content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :])
        try:
            loaded = load(saved)
        except ValueError:
            continue
        # The archive's time stamps and the like carry nothing.
        assert (loaded.to_bytes(), repr(loaded)) == (original.to_bytes(), repr(original))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.update(version=3), "newer lobekit"),
        (lambda d: d.update(estimator="load"), "damaged"),
        (lambda d: d["pipeline"].update({"class": "os.system"}), "damaged"),
        (lambda d: d["pipeline"]["stages"][0].update(inputs=10**9), "1024"),
        (lambda d: d["pipeline"]["stages"][0].update(inputs="5]; evil(); x["), "damaged"),
        (lambda d: d["pipeline"]["stages"][0].update(inputs=4), "damaged"),
    ],
)
def test_edited_descriptions_are_refused(saved, change, cause):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=cause):
        load(saved)


def test_a_pickle_is_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    trap = np.array([Trap()], dtype=object)
    np.savez(tmp_path / "m.npz", description=trap, checkpoint=trap)
    with pytest.raises(ValueError, match="not a lobekit model"):
        load(tmp_path / "m.npz")
    assert not (tmp_path / "ran").exists()


def test_unfit_checkpoints_are_refused(saved):
    model = load(saved)
    good = model.to_bytes()
    newer = good[:4] + b"\x03" + good[5:-4]
    for checkpoint, cause in [
        (b"", "not a lobekit checkpoint"),
        (good[:-1], "truncated or altered"),
        (good[:40] + bytes([good[40] ^ 1]) + good[41:], "truncated or altered"),
        (newer + zlib.crc32(newer).to_bytes(4, "little"), "newer lobekit"),
        (build("lca", "fixed").to_bytes(), "other sizes or settings"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.load_bytes(checkpoint)
        assert model.to_bytes() == good
