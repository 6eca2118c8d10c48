"""Each folder imports only what it may, so that the zip is small and Blender starts without torch."""

import ast
import sys
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import pytest

import build_addon

ROOT = Path(__file__).parent.parent
BLENDER = {"bpy", "bpy_extras", "bl_operators", "bl_ui", "addon_utils", "mathutils", "gpu", "gpu_extras", "blf"}
INFERENCE = {"numpy", "torch"}
FILES = {"numpy", "trimesh"}
COMMAND_LINE = INFERENCE | FILES | {"tqdm", "PIL"}

# The libraries that a module may reach, directly or through others of ours. The first matching pattern holds.
ALLOWED = {
    "addon*": BLENDER | INFERENCE,
    **{f"lmaik_core.{name}*": {"numpy"} for name in ("maths", "rig", "plan", "formats.bvh", "formats.files")},
    **{f"lmaik_core.{name}*": COMMAND_LINE for name in build_addon.COMMAND_LINE_ONLY - {"formats"}},
    "lmaik_core.formats*": FILES | INFERENCE,  # a shot file may ask for a style to be matched
    "lmaik_core*": INFERENCE,
}
# A module of the core may import those of its own layer and the ones before. The first matching pattern holds.
LAYERS = [
    ["errors", "limits", "spelling", "maths*"],
    ["rig*", "shot", "motion", "ground", "presets", "misses", "travel", "treadmill"],
    ["plan*", "manners", "manners.manner", "manners.library"],
    ["learned*", "guide*", "manners.*", "model", "descriptors"],
    ["ik*"],
    ["edit*", "solve", "restyle"],
    ["locomotion"],
    ["formats*"],
    ["preview*", "training*"],
    ["evaluate*"],
    ["cli*", "__main__"],
]
# The same for the add-on's folders.
ADDON_LAYERS = ["blender", "rigs", "takes", "bake", "live", "export", "ui"]

ZIPPED = build_addon.extension_files().keys()
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("addon", "lmaik_core")
    for path in sorted((ROOT / package).rglob("*.py"))
}


def import_statements(node, deferred):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        elif deferred or not isinstance(child, ast.FunctionDef):
            yield from import_statements(child, deferred)


@cache
def imports(module, deferred):
    """Our modules by their full names, and others by their library's. `deferred` counts imports inside functions."""
    path, found = MODULES[module], {module.rpartition(".")[0] or module}
    for node in import_statements(ast.parse(path.read_text(encoding="utf-8")), deferred):
        if isinstance(node, ast.Import) or not node.level:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
            libraries = {name.partition(".")[0] for name in names}
            assert not libraries & MODULES.keys(), f"{module} needs a relative import: the zip nests our packages"
            found |= libraries
        else:
            base = ".".join([*path.relative_to(ROOT).parts[: -node.level], *filter(None, [node.module])])
            assert base in MODULES, f"{module} imports {base}, which does not exist"
            found |= {base} | ({f"{base}.{alias.name}" for alias in node.names} & MODULES.keys())
    return found - sys.stdlib_module_names


def reached(module, deferred=True):
    seen, waiting = {module}, [module]
    while waiting:
        new = imports(waiting.pop(), deferred) - seen
        seen |= new
        waiting += new & MODULES.keys()
    return seen


def test_each_module_reaches_only_its_folders_libraries():
    def allowed(module):
        return next(libraries for pattern, libraries in ALLOWED.items() if fnmatch(module, pattern))

    strays = {module: reached(module) - MODULES.keys() - allowed(module) for module in MODULES}
    assert {module: names for module, names in strays.items() if names} == {}


def layer(module):
    name = module.removeprefix("lmaik_core.")
    found = [index for index, patterns in enumerate(LAYERS) if any(fnmatch(name, pattern) for pattern in patterns)]
    assert found, f"{module} needs a place in LAYERS"
    return found[0]


def test_the_core_imports_only_downwards():
    core = {module for module in MODULES if module.startswith("lmaik_core.")}
    upwards = [
        (module, other) for module in core for other in imports(module, True) & core if layer(other) > layer(module)
    ]
    assert upwards == []
    assert not any(reached(module) & {"addon"} for module in core)


def test_the_add_on_imports_only_downwards():
    layers = {name: ADDON_LAYERS.index(name.split(".")[1]) for name in MODULES if name.startswith("addon.")}
    upwards = [
        (one, other) for one in layers for other in imports(one, True) & layers.keys() if layers[other] > layers[one]
    ]
    assert upwards == []


def test_the_add_on_remembers_nothing_in_globals_and_its_lowest_folder_knows_none_of_its_settings():
    for name in (name for name in MODULES if name.startswith("addon")):
        nodes = list(ast.walk(ast.parse(MODULES[name].read_text(encoding="utf-8"))))
        assert not any(isinstance(node, ast.Global) for node in nodes), f"{name} must keep that in the session"
        assert not (name.startswith("addon.blender") and any(getattr(node, "attr", "") == "lmaik" for node in nodes))


def test_reading_files_needs_only_their_libraries():
    readers = [module for module in MODULES if module.startswith("lmaik_core.formats")]
    assert set().union(*(reached(module, deferred=False) for module in readers)) - MODULES.keys() <= FILES


def test_the_zip_holds_every_module_that_it_imports():
    shipped = {module for module, path in MODULES.items() if path.relative_to(ROOT).as_posix() in ZIPPED}
    assert {"addon", "lmaik_core.solve"} <= shipped
    assert not any(module.startswith("lmaik_core.training") for module in shipped)
    assert set().union(*map(reached, shipped)) & MODULES.keys() == shipped


@pytest.mark.parametrize("front", ["addon", "lmaik_core", "lmaik_core.cli"])
def test_torch_waits_for_first_use(front):
    assert "torch" not in reached(front, deferred=False)


def test_imports_are_followed_through_our_modules():
    assert {"torch", "lmaik_core.rig.skeleton"} <= reached("lmaik_core.solve")


def test_torch_enters_the_zip_only_through_the_module_that_the_portable_one_replaces():
    shipped = [module for module, path in MODULES.items() if path.relative_to(ROOT).as_posix() in ZIPPED]
    assert [module for module in shipped if "torch" in imports(module, True)] == ["lmaik_core.learned.arrays"]
