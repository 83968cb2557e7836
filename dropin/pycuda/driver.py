"""Devices, memory, streams and kernels."""

# ruff: noqa: F401
from wherry import errors as _errors
from wherry._core import (
    DeviceAllocation,
    mem_alloc,
    memcpy_dtod,
    memcpy_dtod_async,
    memcpy_dtoh,
    memcpy_dtoh_async,
    memcpy_htod,
    memcpy_htod_async,
    memset_d2d8,
    memset_d2d8_async,
    memset_d2d16,
    memset_d2d16_async,
    memset_d2d32,
    memset_d2d32_async,
    memset_d8,
    memset_d8_async,
    memset_d16,
    memset_d16_async,
    memset_d32,
    memset_d32_async,
)
from wherry.errors import CompileError, Error, LaunchError, LogicError

from ._constants import (
    compute_mode,
    ctx_flags,
    device_attribute,
    event_flags,
    func_cache,
    function_attribute,
    host_alloc_flags,
    ipc_mem_flags,
    jit_fallback,
    jit_input_type,
    jit_option,
    jit_target,
    limit,
    mem_attach_flags,
    mem_host_register_flags,
    memory_type,
    pointer_attribute,
    profiler_output_mode,
    shared_config,
    stream_flags,
)
from ._context import (
    Context,
    Device,
    Event,
    Stream,
    get_driver_version,
    get_version,
    init,
    initialize_profiler,
    start_profiler,
    stop_profiler,
)
from ._cuda_array import (
    Array,
    ArrayDescriptor,
    ArrayDescriptor3D,
    array3d_flags,
    array_cubemap_face,
    array_format,
    dtype_to_array_format,
    gpuarray_to_array,
    make_multichannel_2d_array,
    matrix_to_array,
    memcpy_atoa,
    memcpy_atod,
    memcpy_atoh,
    memcpy_dtoa,
    memcpy_htoa,
    np_to_array,
)
from ._device_memory import (
    IPCMemoryHandle,
    PointerHolderBase,
    from_device,
    from_device_like,
    mem_alloc_like,
    mem_alloc_pitch,
    mem_get_info,
    mem_get_ipc_handle,
    to_device,
)
from ._function import ArgumentHandler, Function, In, InOut, Out
from ._host_memory import (
    AlignedHostAllocation,
    HostAllocation,
    HostPointer,
    ManagedAllocation,
    PagelockedHostAllocation,
    RegisteredHostMemory,
    aligned_empty,
    aligned_empty_like,
    aligned_zeros,
    aligned_zeros_like,
    managed_empty,
    managed_empty_like,
    managed_zeros,
    managed_zeros_like,
    pagelocked_empty,
    pagelocked_empty_like,
    pagelocked_zeros,
    pagelocked_zeros_like,
    register_host_memory,
)
from ._memcpy import Memcpy2D, Memcpy3D, Memcpy3DPeer, memcpy_peer, memcpy_peer_async
from ._module import Module, module_from_buffer, module_from_file
from ._pools import (
    DeviceMemoryPool,
    PageLockedAllocator,
    PageLockedMemoryPool,
    PooledDeviceAllocation,
    PooledHostAllocation,
    bitlog2,
)
from ._texture import (
    TR_DEFAULT,
    TRSA_OVERRIDE_FORMAT,
    TRSF_NORMALIZED_COORDINATES,
    TRSF_READ_AS_INTEGER,
    SurfaceReference,
    TextureReference,
    address_mode,
    bind_array_to_texref,
    filter_mode,
    matrix_to_texref,
)
from .compiler import SourceModule, set_debugging

MemoryError = _errors.OutOfMemoryError
RuntimeError = _errors.DriverError


def have_gl_ext() -> bool:
    """Whether there is a `pycuda.gl`."""
    return True
