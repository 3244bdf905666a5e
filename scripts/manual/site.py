"""A hook for MkDocs. It makes the README the site's first page, and publishes the schemas."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]


def on_files(files, config):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    files.append(File.generated(config, "index.md", content=readme.replace("](docs/", "](")))
    for path in (ROOT / "core" / "affectrig" / "config" / "schemas").glob("*.json"):
        files.append(File.generated(config, f"schemas/{path.name}", abs_src_path=str(path)))
    return files
