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


def test_a_new_file_is_staged_with_the_rights_of_any_other(tmp_path):
    (plain := tmp_path / "plain").mkdir()
    with replacing(tmp_path / "new.csv") as scratch:
        assert scratch.parent.stat().st_mode == plain.stat().st_mode
        scratch.touch()


def test_a_private_file_is_private_while_it_is_rewritten(tmp_path):
    (path := tmp_path / "private.csv").touch(mode=0o400)
    with replacing(path) as scratch:
        scratch.write_text("new")
        assert not scratch.stat().st_mode & 0o077
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o400, "new")
