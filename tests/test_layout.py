"""No files import each other, and each module of the crate imports only from those above it."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CRATE = ROOT / "rust/suffice/src"


def code_of(path):
    """A Rust file without its comments and its tests."""
    return re.sub(r"//.*", "", path.read_text("utf-8").split("#[cfg(test)]\nmod tests {")[0])


def file_of(folder, name):
    files = folder / f"{name}.rs", folder / name / "mod.rs"
    return next((file for file in files if file.exists()), None)


def folder_of(path):
    """Where the children of a module are."""
    return path.parent if path.stem in ("mod", "lib") else path.with_suffix("")


def rust_imports(path, root):
    """The files that a file names, which for a ``mod.rs`` include its children."""
    code = code_of(path)
    found = {file_of(folder_of(path), name) for name in re.findall(r"(?m)^\S* ?mod (\w+);", code)}
    for start, names in re.findall(r"\b(crate|super)(?=::)((?:::\w+)*)", code):
        folder = root if start == "crate" else folder_of(path).parent
        target = folder / ("lib.rs" if folder == root else "mod.rs")
        for name in names.split("::")[1:]:
            if (file := file_of(folder, name)) is None:
                break
            folder, target = folder_of(file), file
        found.add(target)
    return found - {None, path}


@pytest.mark.parametrize("root", [CRATE, ROOT / "rust/suffice-py/src"], ids=["crate", "binding"])
def test_rust_files_have_no_cycle(root):
    files = [path for path in root.rglob("*.rs") if path.name != "tests.rs"]
    graph = {path: rust_imports(path, root) for path in files}
    assert set(TopologicalSorter(graph).static_order()) >= set(files)


def test_python_files_have_no_cycle():
    graph = {}
    for path in (ROOT / "python").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT / "python").with_suffix("").parts)
        imports = re.findall(r"(?m)^\s*(?:from|import) (suffice\.[\w.]+)", path.read_text("utf-8"))
        graph[name.removesuffix(".__init__")] = imports
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


def test_modules_import_only_from_above():
    order = re.findall(r"mod (\w+);", code_of(CRATE / "lib.rs"))
    for path in set(CRATE.rglob("*.rs")) - {CRATE / "lib.rs"}:
        own = order.index(path.relative_to(CRATE).parts[0].removesuffix(".rs"))
        assert set(re.findall(r"\bcrate::(\w+)", code_of(path))) <= set(order[: own + 1]), path
