"""pydantic's verdicts, as one line."""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from data_prep.base.errors import InputError


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


def complaint(error: ValidationError, name: str) -> InputError:
    first = error.errors()[0]
    wish = first["msg"].removeprefix("Input ").partition(", unable to")[0]
    return InputError(f"{name} {wish}, not {first['input']!r}")


@cache
def _adapter(model: type[BaseModel], field: str) -> TypeAdapter:
    annotation = model.model_fields[field].rebuild_annotation()
    return TypeAdapter(annotation, config=ConfigDict(coerce_numbers_to_str=True))


def checked(model: type[BaseModel], field: str, value: Any, name: str) -> Any:
    """Return the value in the type of the model's field, or refuse it under `name`."""
    try:
        return _adapter(model, field).validate_python(value)
    except ValidationError as error:
        raise complaint(error, name) from None
