from generate_sample import SAMPLE, write_sample


def test_the_sample_is_current(tmp_path):
    fresh = [path for path in write_sample(tmp_path).rglob("*") if path.is_file()]
    assert fresh
    for path in fresh:
        kept = SAMPLE / path.relative_to(tmp_path)
        assert kept.read_bytes() == path.read_bytes(), "run python examples/generate_sample.py"
