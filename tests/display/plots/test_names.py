from pkgutil import iter_modules

from oddsmith.display import plots


def test_no_module_hides_a_picture_once_it_is_imported():
    assert not {module.name for module in iter_modules(plots.__path__)} & set(plots.__all__)
