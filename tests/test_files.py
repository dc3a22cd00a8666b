import pytest

from oddsmith.errors import InputError
from oddsmith.files import check_outputs, replacing, write_whole


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.json"
    write_whole(path, "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_rewritten_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "private.csv"
    path.touch(mode=0o600)
    write_whole(path, "new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_input_is_recognised_under_another_name(tmp_path):
    source, link = tmp_path / "loans.csv", tmp_path / "link.csv"
    source.touch()
    link.symlink_to(source)
    with pytest.raises(InputError, match="is an input"):
        check_outputs([link], [source])
