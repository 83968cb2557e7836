"""PyOpenCL's interface, on Wherry."""

# ruff: noqa: F401

import importlib
from collections.abc import Callable
from typing import Any

import wherry
from wherry._opencl import enqueue_copy, enqueue_marker, enqueue_nd_range_kernel

from . import _legacy
from ._constants import (
    addressing_mode,
    channel_order,
    channel_type,
    command_execution_status,
    command_queue_properties,
    command_type,
    context_properties,
    device_affinity_domain,
    device_atomic_capabilities,
    device_device_enqueue_capabilities,
    device_exec_capabilities,
    device_fp_config,
    device_local_mem_type,
    device_mem_cache_type,
    device_partition_property,
    device_svm_capabilities,
    device_topology_type_amd,
    device_type,
    filter_mode,
    gl_context_info,
    gl_object_type,
    gl_texture_info,
    kernel_arg_access_qualifier,
    kernel_arg_address_qualifier,
    kernel_arg_type_qualifier,
    khronos_vendor_id,
    map_flags,
    mem_flags,
    mem_migration_flags,
    mem_object_type,
    pipe_properties,
    program_binary_type,
    program_kind,
    queue_properties,
    sampler_properties,
    status_code,
    svm_mem_flags,
    version_bits,
)
from ._context import CommandQueue, Context, create_some_context
from ._copy import enqueue_fill
from ._errors import (
    CommandQueueUsedAfterExit,
    CompilerWarning,
    Error,
    LogicError,
    MemoryError,
    RepeatedKernelRetrieval,
    RuntimeError,
)
from ._event import Event, NannyEvent, UserEvent, WaitList, enqueue_barrier, wait_for_events
from ._gl import (
    GLBuffer,
    GLRenderBuffer,
    GLTexture,
    enqueue_acquire_gl_objects,
    enqueue_release_gl_objects,
    get_gl_context_info_khr,
    get_gl_sharing_context_properties,
    have_gl,
)
from ._image import (
    DTYPE_TO_CHANNEL_TYPE,
    DTYPE_TO_CHANNEL_TYPE_NORM,
    Image,
    ImageDescriptor,
    ImageFormat,
    Sampler,
    create_image,
    enqueue_fill_image,
    enqueue_map_image,
    get_supported_image_formats,
    image_from_array,
)
from ._info import DeviceTopologyAmd
from ._info_keys import (
    command_queue_info,
    context_info,
    device_info,
    event_info,
    image_info,
    kernel_arg_info,
    kernel_info,
    kernel_sub_group_info,
    kernel_work_group_info,
    mem_info,
    pipe_info,
    platform_info,
    profiling_info,
    program_build_info,
    program_info,
    sampler_info,
)
from ._kernel import Kernel, LocalMemory
from ._legacy import (
    enqueue_copy_buffer,
    enqueue_copy_buffer_rect,
    enqueue_copy_buffer_to_image,
    enqueue_copy_image,
    enqueue_copy_image_to_buffer,
    enqueue_read_buffer,
    enqueue_read_buffer_rect,
    enqueue_read_image,
    enqueue_task,
    enqueue_wait_for_events,
    enqueue_write_buffer,
    enqueue_write_buffer_rect,
    enqueue_write_image,
)
from ._memory import (
    Buffer,
    MemoryMap,
    MemoryObject,
    MemoryObjectHolder,
    Pipe,
    enqueue_copy_buffer_p2p_amd,
    enqueue_fill_buffer,
    enqueue_map_buffer,
    enqueue_migrate_mem_objects,
)
from ._platform import (
    Device,
    Platform,
    choose_devices,
    get_cl_header_version,
    get_platforms,
    unload_platform_compiler,
)
from ._program import (
    Program,
    _find_pyopencl_include_path,
    compiler_output,
    create_program_with_built_in_kernels,
    enable_debugging,
    link_program,
)
from ._svm import (
    SVM,
    SVMAllocation,
    SVMMap,
    SVMPointer,
    csvm_empty,
    csvm_empty_like,
    enqueue_svm_memfill,
    enqueue_svm_migrate_mem,
    fsvm_empty,
    fsvm_empty_like,
    svm_empty,
    svm_empty_like,
)
from .version import VERSION, VERSION_STATUS, VERSION_TEXT

__version__ = VERSION_TEXT

WHERRY_VERSION = wherry.__version__
"""PyOpenCL itself has no such name, so it tells the two apart."""

CtxFactory = Callable[[], Context]

_PYPY = False
_csc = create_some_context
enqueue_svm_migratemem = enqueue_svm_migrate_mem


def __getattr__(name: str) -> Any:
    """Commands under their private names, and modules that programs name without importing."""
    if name.startswith("_enqueue_") and hasattr(_legacy, name[1:]):
        return getattr(_legacy, name[1:])
    if name not in ("_cl", "array", "characterize", "cltypes", "elementwise", "tools"):
        raise AttributeError(f"module 'pyopencl' has no attribute {name!r}")
    return importlib.import_module(f"pyopencl.{name}")
