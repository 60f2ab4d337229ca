"""From a Hydra config to checked settings and built parts. Every error names its key."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, TypeVar, get_type_hints

from hydra import compose, initialize_config_module
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from omnisal.errors import UserError, one_line

Settings = TypeVar("Settings", bound=BaseModel)
SCALES = ("smoke", "cpu", "paper")


def _scaled(smoke: Any, cpu: Any, paper: Any, *, _root_: DictConfig) -> Any:
    """`${scaled:a,b,c}` is a at smoke scale, b at cpu scale and c at paper scale."""
    return dict(zip(SCALES, (smoke, cpu, paper), strict=True))[_root_.scale.name]


OmegaConf.register_new_resolver("if_equal", lambda a, b, then, other: then if a == b else other, replace=True)
OmegaConf.register_new_resolver("scaled", _scaled, replace=True)


@contextmanager
def hydra_errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        name = str(error.missing_cfg_file)
        advice = f"; choose from {', '.join(error.options)}" if error.options else ""
        if name.startswith(("hydra/launcher/submitit_", "hydra/launcher/joblib")):
            advice = "; pip install 'omnisal[cluster]'"
        raise UserError(f"no config named {name}{advice}") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(one_line(error).split(" See https://")[0]) from error


def compose_config(command: str, overrides: Sequence[str]) -> DictConfig:
    """The config that `omnisal train` or `evaluate` would compose."""
    with hydra_errors_in_one_line(), initialize_config_module("omnisal.conf", version_base="1.3"):
        return compose(command, list(overrides))


def resolve(config: DictConfig) -> dict[str, Any]:
    try:
        plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    return plain


def check_settings(schema: type[Settings], config: dict[str, Any]) -> Settings:
    """The run's own settings: everything that is not a part."""
    return _validate(schema, {key: value for key, value in config.items() if not _is_part(value)}, "")


def _is_part(node: Any) -> bool:
    return isinstance(node, dict) and "_target_" in node


def _validate(schema: type[Settings], values: dict[str, Any], prefix: str) -> Settings:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key, node = [], values
        # The location also names the members of union types, which are no keys.
        for step in problem["loc"]:
            if isinstance(node, dict) and (step in node or problem["type"] == "missing"):
                key.append(str(step))
                node = node.get(str(step), {})
        reasons = {"missing": "must be set", "extra_forbidden": "is not a setting here"}
        reason = reasons.get(problem["type"], f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r}")
        raise UserError(f"{prefix}{'.'.join(key)} {reason}") from error


class Parts:
    """Builds the sections of a config that have a `_target_`, each once.

    A constructor's parameter that is named like another section receives that part: `pipeline` asks for `net`.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.built: dict[str, Any] = {}

    def get(self, key: str, **supplied: Any) -> Any:
        """The part; `supplied` replaces or adds arguments, where its constructor takes them."""
        if key not in self.built:
            self.built[key] = self.build(key, self.config[key], **supplied)
        return self.built[key]

    def build(self, key: str, node: dict[str, Any], **supplied: Any) -> Any:
        try:
            target = resolve_name(node["_target_"])
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"{key}._target_: cannot import {node['_target_']}: {one_line(error)}") from error
        parameters = _parameters(target)
        arguments = {name: value for name, value in node.items() if name != "_target_"}
        arguments |= {name: value for name, value in supplied.items() if name in parameters}
        for name in parameters:
            if name not in arguments and _is_part(self.config.get(name)):
                arguments[name] = self.get(name)
        _validate(_schema_of(parameters), arguments, f"{key}.")
        try:
            return target(**arguments)
        except UserError:
            raise
        except ValueError as error:
            # Constructors begin a complaint with the argument's name.
            message = one_line(error)
            named = message.split(" ", 1)[0].rstrip(",:") in parameters
            raise UserError(f"{key}.{message}" if named else f"{key}: {message}") from error


def _parameters(target: Any) -> dict[str, tuple[Any, inspect.Parameter]]:
    """Each parameter with its type. A constructor's `**shared` stands for the parameters of its base class."""
    function = target.__init__ if inspect.isclass(target) else target
    hints = get_type_hints(function)
    found: dict[str, tuple[Any, inspect.Parameter]] = {}
    for name, parameter in inspect.signature(target).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD and inspect.isclass(target):
            owner = next(kind for kind in target.__mro__ if "__init__" in vars(kind))
            found = _parameters(owner.__base__) | found if owner.__base__ is not object else found
        elif parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            found[name] = hints.get(name, Any), parameter
    return found


def _schema_of(parameters: dict[str, tuple[Any, inspect.Parameter]]) -> type[BaseModel]:
    # Aliases, because pydantic keeps names such as `validate` for itself.
    fields: dict[str, Any] = {
        f"argument_{name}": (hint, Field(... if parameter.default is parameter.empty else None, alias=name))
        for name, (hint, parameter) in parameters.items()
    }
    rules = ConfigDict(strict=True, arbitrary_types_allowed=True, extra="forbid")
    return create_model("Arguments", __config__=rules, **fields)
