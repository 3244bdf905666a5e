"""Encodes results as MessagePack. With pickle, opening someone else's study could run their code."""

import hashlib
import io
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from pydantic import BaseModel


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_plain)


def encode_for_digest(value: object) -> bytes:
    """Encode a value for hashing only. Each array is replaced by its own hash, so that no array is copied."""

    def brief(part: Any) -> Any:
        if isinstance(part, np.ndarray) and not part.dtype.hasobject:
            return [part.dtype.str, part.shape, hashlib.sha256(part.ravel().data).digest()]
        return _plain(part)

    return msgspec.msgpack.encode(value, enc_hook=brief)


def decode(data: bytes | memoryview, kind: Any) -> Any:
    """Restore a value of the type `kind`. A data frame comes back without its index."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_restored)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return file.getbuffer()
    if isinstance(value, pd.DataFrame):
        return [_plain_column(name, column) for name, column in value.items()]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, slice):
        return value.start, value.stop
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    raise NotImplementedError(f"a {type(value).__name__} cannot be cached")


def _plain_column(name: str, column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return [name, str(column.dtype), column.to_numpy(), None]
    codes, values = pd.factorize(column)
    return [name, str(column.dtype), codes.astype(np.int32), list(values)]


def _restored(kind: Any, plain: Any) -> Any:
    origin = getattr(kind, "__origin__", kind)
    if origin is np.ndarray:
        return np.load(io.BytesIO(plain), allow_pickle=False)
    if origin is slice:
        return slice(*plain)
    if origin in (Counter, Path):
        return origin(plain)
    columns = {}
    for name, dtype, data, values in plain:
        array = _restored(np.ndarray, data)
        columns[name] = array if values is None else pd.Series(pd.array([*values, None], dtype)[array], dtype=dtype)
    return pd.DataFrame(columns)
