"""Frozen dataclasses that cost almost nothing to define."""

import dataclasses
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    @dataclass_transform(frozen_default=True)
    class Record: ...

else:

    class Record:
        """A subclass is as if it had `@dataclass(frozen=True)`, and its fields have no defaults.

        That decorator compiles six methods for each class, which for all of a store's results
        would be a fifth of the time that a command takes to start. These serve every class.
        """

        def __init_subclass__(cls) -> None:
            dataclasses.dataclass(cls, init=False, repr=False, eq=False)

        def __init__(self, /, *values: Any, **named: Any) -> None:
            names = self.__dataclass_fields__.keys()
            given = dict(zip(names, values, strict=False), **named)
            if given.keys() != names or len(values) + len(named) != len(names):
                raise TypeError(f"{type(self).__name__} takes {', '.join(names)}, once each")
            vars(self).update({name: given[name] for name in names})

        def __repr__(self) -> str:
            fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
            return f"{type(self).__name__}({fields})"

        def __eq__(self, other: object) -> bool:
            return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

        def __hash__(self) -> int:
            return hash(tuple(vars(self).values()))

        def __setattr__(self, name: str, value: object) -> NoReturn:
            raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")

        def __delattr__(self, name: str) -> NoReturn:
            raise dataclasses.FrozenInstanceError(f"cannot delete field {name!r}")
