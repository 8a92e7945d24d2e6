import pytest


@pytest.fixture
def file(tmp_path):
    """Writes text to a file, and gives its path."""

    def write(text, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
