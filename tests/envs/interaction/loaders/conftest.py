import pytest

from scoutgym.envs.interaction.loaders.logs import read_log


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"

    def read(content, *arguments, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, *arguments, **options)

    return read
