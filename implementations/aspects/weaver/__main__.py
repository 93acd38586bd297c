"""Print the code that the weaver generates for the programs in a module."""

import argparse
import sys
from importlib import import_module

from .language import Program
from .refusal import RefusedError
from .targets import TARGETS
from .weaving import sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=TARGETS)
    parser.add_argument("core", help="the module with the programs")
    parser.add_argument("aspects", nargs="*", help="modules, each with a list called ASPECT")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="such as 'Echo.*'")
    given = parser.parse_args()
    try:
        members = vars(import_module(given.core)).values()
        aspects = [import_module(name).ASPECT for name in given.aspects]
    except (ImportError, AttributeError) as error:
        parser.error(str(error))
    programs = [x for x in members if isinstance(x, type) and Program in x.__mro__[1:]]
    try:
        texts = sources(programs, aspects, given.language, given.only)
    except RefusedError as error:
        sys.exit(str(error))
    if not texts:
        parser.error(f"{given.core} has no step that matches {given.only!r}")
    print("\n".join(texts.values()), end="")


main()
