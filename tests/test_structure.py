"""The rules of docs/architecture.md that import-linter cannot express."""

import ast
import dataclasses

import pytest
import reframe as rfm

from shakedown.job.context import Context
from shakedown.site_check import SiteCheck
from support import MANUAL, ROOT


def test_an_init_only_re_exports():
    files = [*ROOT.glob("src/**/__init__.py"), *ROOT.glob("postprocess/**/__init__.py")]
    assert len(files) > 20
    for file in files:
        _docstring, *statements = ast.parse(file.read_text()).body
        others = [node for node in statements if not isinstance(node, ast.ImportFrom)]
        assert all(ast.unparse(node).startswith("__all__ = [") for node in others), file


def test_a_check_imports_all_of_shakedown_from_the_harness():
    checks = list(ROOT.glob("checks/*/*/*.py"))
    nodes = [node for file in checks for node in ast.walk(ast.parse(file.read_text()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {name for name in modules if name.startswith(("shakedown", "reframe"))} == {
        "shakedown.harness"
    }


def test_a_site_check_has_no_undocumented_name_for_a_parameter_to_collide_with():
    def names(cls):
        return {*dir(cls), *cls.var_space, *cls.__annotations__}

    ours = names(SiteCheck) - names(rfm.RunOnlyRegressionTest)
    public = {name for name in ours if not name.startswith(("_", "shakedown"))}
    assert {"right", "threads"} <= public
    # `loggable_attrs` overrides a method of ReFrame's metaclass.
    assert {name for name in public if f"`{name}`" not in MANUAL} == {"loggable_attrs"}


def test_a_checks_context_is_read_only():
    context = Context(**dict.fromkeys(field.name for field in dataclasses.fields(Context)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        context.threads = 2
