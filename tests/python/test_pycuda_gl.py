"""pycuda.gl. On a GPU each test runs natively and by copy."""

import numpy as np
import opengl
import pytest
from numpy.testing import assert_array_equal
from opengl import noise

import pycuda.driver as drv
import pycuda.gl as cuda_gl
from pycuda.compiler import SourceModule

pytestmark = [pytest.mark.opengl, pytest.mark.usefixtures("gl_context", "current")]

SOURCE = """
texture<uchar4, 2, cudaReadModeNormalizedFloat> picture;
surface<void, 2> canvas;

__global__ void shade()
{
    float4 texel = tex2D(picture, threadIdx.x, threadIdx.y);
    surf2Dwrite(texel, canvas, threadIdx.x * sizeof texel, threadIdx.y);
}
"""


@pytest.fixture(autouse=True, params=["copy", pytest.param("native", marks=pytest.mark.gpu)])
def path(request, monkeypatch):
    monkeypatch.setenv("WHERRY_GL", request.param)


@pytest.mark.parametrize("streams", [0, 1])
def test_a_vertex_buffer(source_module, streams):
    x = noise(256, "f4").round()
    store, stream = opengl.Buffer(np.ones_like(x)), drv.Stream() if streams else None
    registered = cuda_gl.RegisteredBuffer(store.name, cuda_gl.graphics_map_flags.NONE)
    assert registered.gl_handle() == store.name
    for frame in 1, 2:
        mapping = registered.map(stream)
        pointer, size = mapping.device_ptr_and_size()
        assert (type(pointer), size) == (int, x.nbytes)
        arguments = np.intp(pointer), drv.to_device(x), np.float32(3), np.int32(x.size)
        source_module.get_function("axpy")(*arguments, block=(256, 1, 1), stream=stream)
        mapping.unmap()
        assert_array_equal(store.read(), 1 + 3 * frame * x)
    for stale in mapping.unmap, mapping.device_ptr_and_size:
        with pytest.raises(drv.LogicError, match="unmapped"):
            stale()
    registered.unregister()
    with pytest.raises(drv.LogicError, match="no longer shared"):
        registered.map()


def test_the_old_interface_and_a_mapping_that_is_dropped():
    cuda_gl.init()
    values = noise(5, "i4")
    store = opengl.Buffer(values)
    registered = cuda_gl.BufferObject(store.name)
    mapping = registered.map()
    assert (registered.handle(), mapping.size()) == (store.name, values.nbytes)
    assert_array_equal(drv.from_device_like(mapping.device_ptr(), values), values)
    drv.memcpy_htod(mapping.device_ptr(), ~values)
    del mapping
    assert_array_equal(store.read(), ~values)


def test_a_texture_is_sampled_into_a_renderbuffer():
    module, frame = SourceModule(SOURCE), opengl.Renderbuffer(3, 5)
    texels = noise(frame.shape, "u1")
    texture, flags = (
        opengl.Texture(opengl.TEXTURE_2D, opengl.RGBA8, texels),
        cuda_gl.graphics_map_flags,
    )
    source = cuda_gl.RegisteredImage(texture.name, opengl.TEXTURE_2D, flags.READ_ONLY).map()
    target = cuda_gl.RegisteredImage(frame.name, opengl.RENDERBUFFER, flags.WRITE_DISCARD).map()
    module.get_texref("picture").set_array(source.array(0, 0))
    module.get_surfref("canvas").set_array(target.array(0, 0))
    module.get_function("shade")(block=(5, 3, 1))
    source.unmap()
    target.unmap()
    np.testing.assert_allclose(frame.read(), texels / 255, atol=1e-6)


@pytest.mark.parametrize(("target", "count"), [(opengl.CUBE_MAP, 6), (opengl.TEXTURE_2D_ARRAY, 3)])
def test_each_layer_of_each_level_is_an_array(target, count):
    texture = opengl.Texture(target, opengl.R32F)
    levels = [noise((count, side, side, 1), "f4", seed=side) for side in (4, 2, 1)]
    faces = range(opengl.FIRST_FACE, opengl.FIRST_FACE + 6)
    for level, texels in enumerate(levels):
        if target == opengl.CUBE_MAP:
            for face, plane in zip(faces, texels, strict=True):
                texture.define(plane, level, face)
        else:
            texture.define(texels, level)

    mapping = cuda_gl.RegisteredImage(texture.name, target).map()
    for level, texels in enumerate(levels):
        for index, plane in enumerate(texels):
            array, found = mapping.array(index, level), np.empty_like(plane)
            assert array.get_descriptor().width == len(plane)
            drv.memcpy_atoh(found, array, 0)
            assert_array_equal(found, plane)
            drv.memcpy_htoa(array, 0, -plane)
    for index, level in (count, 0), (0, 3):
        with pytest.raises(drv.LogicError, match="no image for layer"):
            mapping.array(index, level)
    with pytest.raises(drv.LogicError, match="not a buffer"):
        mapping.device_ptr_and_size()
    mapping.unmap()

    for level, texels in enumerate(levels):
        is_cube = target == opengl.CUBE_MAP
        found = [texture.read(level, face) for face in faces] if is_cube else texture.read(level)
        assert_array_equal(found, -texels)


def test_a_program_from_autoinit_to_exit(run_python, context):
    done = run_python(
        f"""
        import sys
        sys.path.insert(0, {opengl.__file__.rpartition("/")[0]!r})
        import numpy as np, opengl, wherry
        wherry.install()
        opengl.start()
        import pycuda.driver as drv, pycuda.gl.autoinit
        assert drv.have_gl_ext() and drv.Context.get_current() == pycuda.gl.autoinit.context
        mapping = pycuda.gl.RegisteredBuffer(opengl.Buffer(np.arange(3)).name).map()
        print(drv.from_device(mapping.device_ptr_and_size()[0], 3, int))
        """,
        WHERRY_DEVICE=context.device.id,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "[0 1 2]\n", "")
