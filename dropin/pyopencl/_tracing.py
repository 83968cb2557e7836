"""The tracer needs queues to have profiling. A program that did not ask for it does not see it."""

from collections.abc import Sequence

from ._constants import command_queue_properties
from ._info_keys import command_queue_info

PROFILING = command_queue_properties.PROFILING_ENABLE


def with_profiling(properties: int | Sequence[int] | None) -> int | list[int] | None:
    """A queue's flags, or its list of keys and values, with profiling. None if it has that."""
    if not properties:
        return PROFILING
    if not isinstance(properties, Sequence):
        return None if properties & PROFILING else properties | PROFILING
    pairs = dict(zip(properties[::2], properties[1::2], strict=False))
    flags = pairs.get(command_queue_info.PROPERTIES, 0)
    if flags & (PROFILING | command_queue_properties.ON_DEVICE):
        return None
    pairs[command_queue_info.PROPERTIES] = flags | PROFILING
    return [word for pair in pairs.items() for word in pair]
