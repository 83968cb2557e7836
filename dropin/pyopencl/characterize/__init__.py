"""What a device can do, and rules of thumb for using it well."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, product

from pyopencl import _errors
from pyopencl._constants import device_local_mem_type, device_svm_capabilities, device_type
from pyopencl._context import Context
from pyopencl._info_keys import kernel_work_group_info
from pyopencl._platform import Device, Platform
from pyopencl._program import Program


class CLCharacterizationWarning(UserWarning):
    pass


def has_double_support(dev: Device) -> bool:
    return "cl_khr_fp64" in dev.extensions.split()


def has_amd_double_support(dev: Device) -> bool:
    return "cl_amd_fp64" in dev.extensions.split()


def _shares(dev: Device, capabilities: int) -> bool:
    return dev._get_cl_version() >= (2, 0) and dev.svm_capabilities & capabilities == capabilities


def has_coarse_grain_buffer_svm(dev: Device) -> bool:
    return _shares(dev, device_svm_capabilities.COARSE_GRAIN_BUFFER)


def has_fine_grain_buffer_svm(dev: Device) -> bool:
    return _shares(dev, device_svm_capabilities.FINE_GRAIN_BUFFER)


def has_fine_grain_system_svm(dev: Device) -> bool:
    return _shares(dev, device_svm_capabilities.FINE_GRAIN_SYSTEM)


def has_fine_grain_buffer_svm_atomics(dev: Device) -> bool:
    return has_fine_grain_buffer_svm(dev) and _shares(dev, device_svm_capabilities.ATOMICS)


def has_fine_grain_system_svm_atomics(dev: Device) -> bool:
    return has_fine_grain_system_svm(dev) and _shares(dev, device_svm_capabilities.ATOMICS)


def nv_compute_capability(dev: Device) -> tuple[int, int] | None:
    try:
        return dev.compute_capability_major_nv, dev.compute_capability_minor_nv
    except _errors.Error:
        return None


def get_pocl_version(
    platform: Platform, fallback_value: tuple[int, int] | None = None
) -> tuple[int, int] | None:
    """None for any other platform."""
    if platform.name != "Portable Computing Language":
        return None
    found = re.search(r"pocl (\d+)\.(\d+)", platform.version, re.IGNORECASE)
    return (int(found[1]), int(found[2])) if found else fallback_value


def has_src_build_cache(dev: Device) -> bool | None:
    """Whether the driver keeps what it has built, or None if that is not known."""
    return True if nv_compute_capability(dev) or get_pocl_version(dev.platform) else None


def has_struct_arg_count_bug(dev: Device, ctx: Context | None = None) -> bool:
    """Whether a struct passed by value counts as several arguments."""
    source = "typedef struct { double a, b; } pair; kernel void probe(pair value) {}"
    if not has_double_support(dev):
        return False
    return bool(Program(ctx or Context([dev]), source).build().probe.num_args != 1)


def reasonable_work_group_size_multiple(dev: Device, ctx: Context | None = None) -> int:
    source = "kernel void probe(global float *p) { p[get_global_id(0)] = 0; }"
    kernel = Program(ctx or Context([dev]), source).build().probe
    key = kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE
    return int(kernel.get_work_group_info(key, dev))


def get_simd_group_size(dev: Device, type_size: int) -> int | None:
    """How many work-items run in step, or None if that is not known."""
    for name in ("warp_size_nv", "wavefront_width_amd"):
        try:
            return int(getattr(dev, name))
        except _errors.Error:
            continue
    return 1 if dev.type & device_type.CPU else None


def get_fast_inaccurate_build_options(dev: Device) -> list[str]:
    return ["-cl-mad-enable", "-cl-fast-relaxed-math", "-cl-no-signed-zeros"]


def usable_local_mem_size(dev: Device, nargs: int | None = None) -> int:
    return int(dev.local_mem_size)


def local_memory_access_granularity(dev: Device) -> int:
    """The bytes in one bank's word."""
    return 4


def local_memory_bank_count(dev: Device) -> int:
    """Local memory that is only cached global memory counts each word of a line as a bank."""
    if dev.local_mem_type == device_local_mem_type.GLOBAL:
        return max(int(dev.global_mem_cacheline_size) // local_memory_access_granularity(dev), 1)
    return 32


def simultaneous_work_items_on_local_access(dev: Device) -> int:
    return 1 if dev.type & device_type.CPU else min(get_simd_group_size(dev, 4) or 16, 32)


def why_not_local_access_conflict_free(
    dev: Device,
    itemsize: int,
    array_shape: Sequence[int],
    array_stored_shape: Sequence[int] | None = None,
) -> tuple[int, str | None]:
    """How many ways banks conflict when each work-item takes its own element, and if so why."""
    stored = array_stored_shape or array_shape
    strides = [itemsize * math.prod(stored[axis + 1 :]) for axis in range(len(stored))]
    word, banks = local_memory_access_granularity(dev), local_memory_bank_count(dev)
    items = product(*map(range, array_shape))
    worst, reason = 1, None
    while group := list(islice(items, simultaneous_work_items_on_local_access(dev))):
        touched = {sum(map(math.prod, zip(at, strides, strict=True))) // word for at in group}
        bank, ways = Counter(address % banks for address in touched).most_common(1)[0]
        if ways > worst:
            worst, reason = ways, f"{ways} of the work-items from {group[0]} on use bank {bank}"
    return worst, reason
