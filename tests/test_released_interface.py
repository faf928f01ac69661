"""Whatever a release made public is still there. Lines are added to the list, and never taken from it."""

import inspect
from pathlib import Path

import equisvm
from equisvm.cli import main

RELEASED = Path(__file__).with_name("released_interface.txt")


def parameters(name, function):
    """A parameter that may be given by its place is listed with it."""
    yield name
    try:
        signature = inspect.signature(function)
    except ValueError:  # An exception has none.
        return
    for place, parameter in enumerate(signature.parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self":
            yield f"{name}({parameter.name} at {place})"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name})"


def interface(module):
    for short in module.__all__:
        name, member = f"{module.__name__}.{short}", getattr(module, short)
        if inspect.ismodule(member):
            yield from interface(member)
            continue
        yield from parameters(name, member)
        for base in getattr(member, "__mro__", ()):
            for own in vars(base) if base.__module__.startswith("equisvm") else ():
                if not own.startswith(("_", "set_")):
                    method = getattr(member, own, None)
                    yield from parameters(f"{name}.{own}", method) if callable(method) else [f"{name}.{own}"]


def flags():
    for name in main.list_commands(None):
        for parameter in main.get_command(None, name).params:
            yield from (f"equisvm {name} {flag}" for flag in parameter.opts if flag.startswith("-"))


def test_every_released_name_keyword_and_flag_is_there():
    released = RELEASED.read_text(encoding="utf-8").splitlines()
    assert len(released) > 500
    assert set(released) - {*interface(equisvm), *flags()} == set()


if __name__ == "__main__":
    print(*sorted({*interface(equisvm), *flags()}), sep="\n")
