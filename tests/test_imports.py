"""import-linter holds the layers. This holds the modules within a layer."""

from graphlib import TopologicalSorter

import pytest

from tests.lab import ROOT


def test_no_module_imports_itself_through_others():
    grimp = pytest.importorskip("grimp", reason="it comes with import-linter")
    packages = [path.name for path in ROOT.glob("*/affectrig*") if (path / "__init__.py").exists()]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 300
