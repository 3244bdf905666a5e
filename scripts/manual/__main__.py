import json
from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.config.study_file import StudySettings
from scripts.manual.pages import commands_page, keys_page
from scripts.manual.schemas import schema_of

ROOT = Path(__file__).parents[2]


def generated_files():
    files = {ROOT / "docs" / "commands.md": commands_page()}
    for name, model in {"study": StudySettings, "rig": Rig}.items():
        files[ROOT / "docs" / f"{name}-keys.md"] = keys_page(model, f"{name}.yaml")
        schema = json.dumps(schema_of(model), indent=1, ensure_ascii=False) + "\n"
        files[ROOT / "core" / "affectrig" / "config" / "schemas" / f"{name}.schema.json"] = schema
    return files


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
