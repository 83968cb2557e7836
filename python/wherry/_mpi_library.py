"""<wherry/mpi.h> in ctypes. Its calls release the GIL."""

import ctypes
import functools
from ctypes import POINTER, c_bool, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from mpi4py import MPI

from . import _core, _mpi_build

MAX_DIMS = 3
STAGED = 1
REDUCTIONS = ("sum", "prod", "min", "max", "fmin", "fmax", "any", "all")

# An int in MPICH and a pointer in Open MPI.
MpiComm: Any = c_int if MPI._sizeof(MPI.Comm) == ctypes.sizeof(c_int) else c_void_p
Extents = c_int64 * MAX_DIMS


class Place(ctypes.Structure):
    _fields_ = (("buffer", c_void_p), ("offset", c_uint64))


class CommOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("flags", c_uint))


class CommInfo(ctypes.Structure):
    _fields_ = (
        ("context", c_void_p),
        *((name, c_int) for name in ("rank", "size", "ndim")),
        *((name, c_int * MAX_DIMS) for name in ("dims", "periods", "coords")),
        ("is_direct", c_bool),
        ("has_progress_thread", c_bool),
    )


class DeviceInfo(ctypes.Structure):
    _fields_ = (("backend", c_int), ("index", c_int), ("id", ctypes.c_char * 32))


class Envelope(ctypes.Structure):
    _fields_ = (("rank", c_int), ("tag", c_int), ("size", c_uint64))


class HaloOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("below", Extents),
        ("above", Extents),
        ("corners", c_bool),
    )


class Neighbour(ctypes.Structure):
    _fields_ = (
        ("rank", c_int),
        ("send", c_void_p),
        ("receive", c_void_p),
        ("send_count", c_size_t),
        ("receive_count", c_size_t),
    )


_P = c_void_p
_STATUS = _core.check_status
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "wh_array_describe": (POINTER(c_uint), _P),  # it starts with the dtype
    "wh_array_place": (Place, _P),
    "wh_device_describe": (POINTER(DeviceInfo), _P),
    "wh_mpi_device_find": (_STATUS, MpiComm, ctypes.c_char_p, _P),
    "wh_mpi_comm_create": (_STATUS, MpiComm, _P, _P, _P),
    "wh_mpi_comm_release": (None, _P),
    "wh_mpi_comm_describe": (POINTER(CommInfo), _P),
    "wh_mpi_block": (_STATUS, _P, _P, _P, _P),
    "wh_mpi_send": (_STATUS, _P, _P, Place, c_uint64, c_int, c_int, _P),
    "wh_mpi_receive": (_STATUS, _P, _P, Place, c_uint64, c_int, c_int, _P),
    "wh_mpi_all_reduce": (_STATUS, _P, _P, Place, Place, c_uint64, c_uint, c_int, _P),
    "wh_mpi_request_finish": (_STATUS, _P, _P),
    "wh_mpi_request_finish_within": (_STATUS, _P, c_uint, _P),
    "wh_mpi_request_test": (_STATUS, _P, _P),
    "wh_mpi_request_release": (None, _P),
    "wh_mpi_halo_create": (_STATUS, _P, _P, c_size_t, _P, _P),
    "wh_mpi_halo_create_indexed": (_STATUS, _P, _P, c_size_t, _P, c_size_t, _P),
    "wh_mpi_halo_start": (_STATUS, _P, _P, _P),
    "wh_mpi_halo_finish_within": (_STATUS, _P, c_uint, _P),
    "wh_mpi_halo_test": (_STATUS, _P, _P),
    "wh_mpi_halo_release": (None, _P),
}


@functools.cache
def library() -> ctypes.CDLL:
    """Functions that give a status raise it instead."""
    loaded = _mpi_build.load()
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
        setattr(loaded, name, functools.partial(_core.call_from_line, function))
    return loaded
