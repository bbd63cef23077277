import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import scoutgym

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LAYERS = ["robot", "envs", "wrappers", "policies", "scripts"]
FILES = [
    path.relative_to(ROOT)
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]


def package_of(path):
    return ".".join(("scoutgym", *path.parent.parts))


MODULES = {
    f"{package_of(path)}.{path.stem}".removesuffix(".__init__"): path
    for path in FILES
    if path.suffix == ".py"
}


def modules_after(code):
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_every_package_and_data_file_is_shipped():
    tools = PROJECT["tool"]["setuptools"]
    assert set(tools["packages"]) == {
        "scoutgym",
        *(package_of(p) for p in FILES if p.suffix == ".py"),
    }
    for path in FILES:
        assert any(
            path.match(pattern) and (owner == "*" or package_of(path).startswith(owner))
            for owner, patterns in tools["package-data"].items()
            for pattern in ["*.py", *patterns]
        ), f"{path} would be missing from the wheel"
    assert [path.name for path in ROOT.glob("*.py")] == ["__init__.py"]
    assert PROJECT["project"]["version"] == scoutgym.__version__


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    above = {f"scoutgym.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :]}
    for path in (path for path in FILES if path.parts[0] == layer and path.suffix == ".py"):
        for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package_of(path))
                assert node.level or not module.startswith("scoutgym"), f"{path}: not relative"
                names = {".".join(f"{module}.{each.name}".split(".")[:2]) for each in node.names}
                assert not names & above, f"{path} imports {module}"


def imports_of(node, path):
    """What a module imports when it or its functions run: all but what only type checkers see."""
    if isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package_of(path))
        for each in node.names:
            yield submodule if (submodule := f"{module}.{each.name}") in MODULES else module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")):
        for child in ast.iter_child_nodes(node):
            yield from imports_of(child, path)


IMPORTS = {
    name: {*imports_of(ast.parse((ROOT / path).read_bytes()), path)}
    for name, path in MODULES.items()
}


def test_no_modules_import_each_other_in_a_cycle():
    TopologicalSorter(IMPORTS).prepare()  # its error lists the cycle


@pytest.mark.parametrize("command", ["benchmark", "play", "reproduce"])
def test_nothing_else_depends_on_the_work_behind_a_command(command):
    package = f"scoutgym.scripts.{command}"
    users = {name for name in IMPORTS if any(each.startswith(package) for each in IMPORTS[name])}
    assert {name for name in users if not name.startswith(package)} == {"scoutgym.scripts.cli"}


def test_importing_only_registers():
    modules = modules_after("import scoutgym")
    assert [name for name in modules if name.startswith(("scoutgym.", "numba"))] == []


def test_stepping_needs_no_heavy_library():
    modules = modules_after(
        "import gymnasium\n"
        "for name in ('SonarExplore-v0', 'HomeInteraction-v0'):\n"
        "    env = gymnasium.make('scoutgym:scoutgym/' + name, render_mode='rgb_array')\n"
        "    env.reset()\n"
        "    env.step(env.action_space.sample())"
    )
    assert not {"torch", "pygame", "pandas", "matplotlib"} & set(modules)
