import argparse
import inspect
import pkgutil
import platform
from importlib import import_module

from threadpoolctl import threadpool_info

from benchmarks import suites

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Run Oddsmith beside its peers.")
parser.add_argument("names", nargs="*", metavar="SUITE[.CASE]", help=f"of {', '.join(SUITES)}; default all")

for wanted in parser.parse_args().names or SUITES:
    suite, _, only = wanted.partition(".")
    module = import_module(f"benchmarks.suites.{suite}")
    blas = {
        f"{one['architecture']} x {one['num_threads']}" for one in threadpool_info() if "architecture" in one
    }
    print(f"\n== {wanted} (Python {platform.python_version()}, BLAS {', '.join(blas)})")
    for name, case in list(vars(module).items()):
        is_case = inspect.isfunction(case) and case.__module__ == module.__name__ and not name.startswith("_")
        if is_case and name.startswith(only):
            case()
