"""Just enough of OpenGL for the tests, with no window: EGL's first device that works."""

import contextlib
import ctypes
import functools
from ctypes import c_int, c_ssize_t, c_void_p

import numpy as np

ARRAY_BUFFER, COPY_READ_BUFFER, COPY_WRITE_BUFFER = 0x8892, 0x8F36, 0x8F37
PIXEL_PACK_BUFFER, PIXEL_UNPACK_BUFFER, DYNAMIC_DRAW = 0x88EB, 0x88EC, 0x88E8
TEXTURE_1D, TEXTURE_2D, TEXTURE_3D, RECTANGLE = 0xDE0, 0xDE1, 0x806F, 0x84F5
TEXTURE_1D_ARRAY, TEXTURE_2D_ARRAY, CUBE_MAP, FIRST_FACE = 0x8C18, 0x8C1A, 0x8513, 0x8515
RENDERBUFFER, FRAMEBUFFER, COLOR_ATTACHMENT, COLOR = 0x8D41, 0x8D40, 0x8CE0, 0x1800
R32F, RGBA8, RGBA32F, RGB8, DEPTH24 = 0x822E, 0x8058, 0x8814, 0x8051, 0x81A6
PACK_ALIGNMENT, UNPACK_ALIGNMENT, INVALID_ENUM = 0xD05, 0xCF5, 0x500

TYPES = dict(zip(["i1", "u1", "i2", "u2", "i4", "u4", "f4"], range(0x1400, 0x1407), strict=True))
TYPES["f2"] = 0x140B
CHANNELS = {1: (0x1903, 0x8D94), 2: (0x8227, 0x8228), 3: (0x1907, 0), 4: (0x1908, 0x8D99)}


def _word(value):
    return c_void_p(value.ctypes.data) if isinstance(value, np.ndarray) else c_ssize_t(value)


class _Library:
    """Calls a function by its name without the prefix, with integers and NumPy arrays."""

    def __init__(self, prefix, result):
        self._prefix, self._result = prefix, result

    def __getattr__(self, name):
        look_up = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
        look_up.restype = c_void_p
        function = ctypes.CFUNCTYPE(self._result)(look_up(f"{self._prefix}{name}".encode()))
        return lambda *arguments: function(*map(_word, arguments))


gl, egl, _egl_handles = _Library("gl", c_int), _Library("egl", c_int), _Library("egl", c_void_p)


@functools.cache
def display():
    platform_device, opengl_api = 0x313F, 0x30A2
    devices, count = np.zeros(16, np.intp), np.zeros(1, np.int32)
    egl.QueryDevicesEXT(len(devices), devices, count)
    for device in devices[: count[0]].tolist():
        found = _egl_handles.GetPlatformDisplayEXT(platform_device, device, 0)
        if found and egl.Initialize(found, 0, 0) and egl.BindAPI(opengl_api):
            return found
    raise RuntimeError("EGL has no device that works: install Mesa")


def new_context():
    context = _egl_handles.CreateContext(display(), 0, 0, 0)
    assert context, f"EGL error {egl.GetError():#x}"
    return context


usual_context = functools.cache(new_context)


def start():
    assert egl.MakeCurrent(display(), 0, 0, usual_context())
    gl.PixelStorei(PACK_ALIGNMENT, 1)
    gl.PixelStorei(UNPACK_ALIGNMENT, 1)


@contextlib.contextmanager
def instead(context):
    """Makes another context current for a while, or with 0 none."""
    assert egl.MakeCurrent(display(), 0, 0, context)
    try:
        yield
    finally:
        start()


def integer(key):
    value = np.zeros(1, np.int32)
    gl.GetIntegerv(key, value)
    return int(value[0])


def generate(kind):
    name = np.zeros(1, np.uint32)
    getattr(gl, f"Gen{kind}s")(1, name)
    return int(name[0])


class Buffer:
    def __init__(self, values):
        self.name = generate("Buffer")
        self.define(values)

    def define(self, values):
        self._like = values
        gl.BindBuffer(ARRAY_BUFFER, self.name)
        gl.BufferData(ARRAY_BUFFER, values.nbytes, values, DYNAMIC_DRAW)

    def write(self, values):
        gl.BindBuffer(ARRAY_BUFFER, self.name)
        gl.BufferSubData(ARRAY_BUFFER, 0, values.nbytes, values)

    def read(self):
        values = np.empty_like(self._like)
        gl.BindBuffer(ARRAY_BUFFER, self.name)
        gl.GetBufferSubData(ARRAY_BUFFER, 0, values.nbytes, values)
        return values


class Texture:
    """The last axis of `texels` counts channels."""

    def __init__(self, target, internal, texels=None, is_integer=False):
        self.name, self.target, self._internal = generate("Texture"), target, internal
        self._is_integer, self._like = is_integer, {}
        gl.BindTexture(target, self.name)
        for texture_filter in 0x2800, 0x2801:
            gl.TexParameteri(target, texture_filter, 0x2600)  # the nearest texel
        if texels is not None:
            self.define(texels)

    def _layout(self, texels):
        return CHANNELS[texels.shape[-1]][self._is_integer], TYPES[texels.dtype.str[1:]], texels

    def define(self, texels, level=0, face=None):
        target, extents = face or self.target, texels.shape[-2::-1]
        self._like[target, level] = texels
        gl.BindTexture(self.target, self.name)
        define = getattr(gl, f"TexImage{len(extents)}D")
        define(target, level, self._internal, *extents, 0, *self._layout(texels))

    def read(self, level=0, face=None):
        texels = np.empty_like(self._like[face or self.target, level])
        gl.BindTexture(self.target, self.name)
        gl.GetTexImage(face or self.target, level, *self._layout(texels))
        return texels


class Renderbuffer:
    """Four floats a pixel, and the framebuffer that draws into them."""

    def __init__(self, height, width):
        self.name, self._frame = generate("Renderbuffer"), generate("Framebuffer")
        self.shape = height, width, 4
        gl.BindRenderbuffer(RENDERBUFFER, self.name)
        gl.RenderbufferStorage(RENDERBUFFER, RGBA32F, width, height)
        gl.BindFramebuffer(FRAMEBUFFER, self._frame)
        gl.FramebufferRenderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT, RENDERBUFFER, self.name)

    def clear(self, colour):
        gl.BindFramebuffer(FRAMEBUFFER, self._frame)
        gl.ClearBufferfv(COLOR, 0, np.array(colour, np.float32))

    def read(self):
        pixels = np.empty(self.shape, np.float32)
        gl.BindFramebuffer(FRAMEBUFFER, self._frame)
        gl.ReadPixels(0, 0, self.shape[1], self.shape[0], CHANNELS[4][0], TYPES["f4"], pixels)
        return pixels


def noise(shape, dtype, seed=0):
    """Values that every format of this dtype holds exactly."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(0, 9, shape).astype(dtype)
    most = np.iinfo(dtype).max
    return rng.integers(-most * (dtype.kind == "i"), most, shape, dtype, endpoint=True)
