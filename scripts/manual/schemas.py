"""Makes the JSON Schemas of study.yaml and rig.yaml, with the short forms that people write."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import get_args

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from affectrig.config import base, conditions, measures, steps


@cache
def descriptions(model):
    """Return the docstring under each key of a model. Pydantic could read them, but at every start of affectrig."""
    found = {}
    for parent in (parent for parent in reversed(model.__mro__) if issubclass(parent, base.Settings)):
        for key, text in pairwise(ast.parse(inspect.getsource(parent)).body[0].body):
            if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[key.target.id] = " ".join(text.value.value.split())
    return found


def kinds_of(step):
    return get_args(step.model_fields["step"].annotation)


def _one_or_more(values):
    one = (values.get("anyOf", [values]))[0]["items"]
    return {"anyOf": [one, values]}


class AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema):
        return False

    def sort(self, value, parent_key=None):
        return value

    def encode_default(self, default):
        return to_jsonable_python(default)

    def str_schema(self, schema):
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def tagged_union_schema(self, schema):
        return self.get_flattened_anyof([self.generate_inner(choice) for choice in schema["choices"].values()])

    def function_after_schema(self, schema):
        result = super().function_after_schema(schema)
        is_statistic = schema["function"]["function"] is measures._check_statistic
        return {"enum": list(measures.STATISTICS)} if is_statistic else result

    def function_before_schema(self, schema):
        result, function = super().function_before_schema(schema), schema["function"]["function"]
        if function is base.as_list:
            return _one_or_more(result)
        if function is conditions._as_level_lists:
            return result | {"additionalProperties": _one_or_more(result["additionalProperties"])}
        if function is steps._with_step_key:
            models = zip(get_args(steps.AnyStep), result["anyOf"], strict=True)
            kinds = {kind: reference for model, reference in models for kind in kinds_of(model)}
            keyed = {"type": "object", "properties": kinds, "additionalProperties": False, "maxProperties": 1}
            return {"title": "Step", "anyOf": [{"enum": list(kinds)}, keyed]}
        return result

    def model_schema(self, schema):
        result, model = super().model_schema(schema), schema["cls"]
        keys = result["properties"]
        if issubclass(model, steps.BaseStep):
            del keys["step"]
            result["required"] = [key for key in result.get("required", ()) if key != "step"]
        for key, value in keys.items():
            value["description"] = descriptions(model)[key]
            if isinstance(value.get("default"), dict):
                del value["default"]
        if short_for := "say" if model is steps.TextStep else model.short_for:
            short = {word: value for word, value in keys[short_for].items() if word not in ("default", "description")}
            return {"description": result["description"], "anyOf": [result, short]}
        return result


def schema_of(model):
    return {"$schema": AsWritten.schema_dialect} | model.model_json_schema(schema_generator=AsWritten)
