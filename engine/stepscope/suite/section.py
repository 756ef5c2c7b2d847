"""This module defines the base of every table in a suite file, and the types its keys share."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    Strict,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from stepscope.plugins import Group, find, unknown


def wrong(key: str, cause: str) -> PydanticCustomError:
    """An error about `key`, relative to the table being validated."""
    return PydanticCustomError("suite", "{cause}", {"key": key, "cause": cause})


class Section(BaseModel):
    """This is the base of a suite's tables, which are frozen and refuse a key that they do not have."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True)

    @classmethod
    def known_keys(cls) -> set[str]:
        return {field.alias or name for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = cls.known_keys()
            for key in data:
                if key not in known:
                    raise wrong(key, unknown("key", key, known))
        return data


def beside_suite(path: Path, info: ValidationInfo, *, folder: bool) -> Path:
    """Make a path absolute. A stored suite has no context: its paths were resolved when it first ran."""
    resolved = _place(path, info)
    if info.context and not (resolved.is_dir() if folder else resolved.is_file()):
        raise ValueError(f"no {'folder' if folder else 'file'} at {resolved}")
    return resolved


def _folder(path: Path, info: ValidationInfo) -> Path:
    return beside_suite(path, info, folder=True)


def _file(path: Path, info: ValidationInfo) -> Path:
    return beside_suite(path, info, folder=False)


def _place(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context["folder"], path.expanduser()).resolve() if info.context else path


def plugin_of(group: Group) -> GetPydanticSchema:
    """Marks a key that names a plug-in, as in `Annotated[str, plugin_of("hooks")]`."""
    schema = core_schema.no_info_plain_validator_function(
        partial(find, group), serialization=core_schema.to_string_ser_schema()
    )
    return GetPydanticSchema(lambda _type, _handler: schema.copy())


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


Folder = Annotated[Path, AfterValidator(_folder)]
SuiteFolder = Annotated[Folder, Field(default=Path(), validate_default=True)]
"""A folder that is the suite's own unless another is given."""
File = Annotated[Path, AfterValidator(_file)]
Place = Annotated[Path, AfterValidator(_place)]
Text = Annotated[str, AfterValidator(_not_blank)]
Count = Annotated[int, Strict(), Field(gt=0)]
Positive = Annotated[float, Strict(), Field(gt=0)]
Amount = Annotated[float, Strict(), Field(ge=0)]
