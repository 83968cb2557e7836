"""pyopencl's OpenGL objects, natively where the driver will and by copy."""

import functools
from pathlib import Path

import numpy as np
import opengl
import pytest
from numpy.testing import assert_array_equal
from opengl import noise
from programs import run

import pyopencl as cl
from pyopencl.tools import get_gl_sharing_context_properties

pytestmark = [pytest.mark.opencl, pytest.mark.opengl, pytest.mark.usefixtures("gl_context")]

SOURCE = """
kernel void gather(global float4 *out, read_only image2d_t picture, write_only image2d_t canvas)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 texel = read_imagef(picture, at);
    out[at.y * get_global_size(0) + at.x] += texel;
    write_imagef(canvas, at, -texel);
}
"""
flags = cl.mem_flags


@functools.cache
def shared():
    device = cl.choose_devices(interactive=False)[0]
    properties = [(cl.context_properties.PLATFORM, device.platform)]
    context = cl.Context(properties=properties + get_gl_sharing_context_properties())
    return context, cl.CommandQueue(context)


def test_a_kernel_uses_every_kind():
    context, queue = shared()
    frame = opengl.Renderbuffer(3, 5)
    texels = noise(frame.shape, "u1")
    store = opengl.Buffer(np.ones(frame.shape, "f4"))
    texture = opengl.Texture(opengl.TEXTURE_2D, opengl.RGBA8, texels)
    objects = [
        cl.GLBuffer(context, flags.READ_WRITE, store.name),
        cl.GLTexture(context, flags.READ_ONLY, opengl.TEXTURE_2D, 0, texture.name, 2),
        cl.GLRenderBuffer(context, flags.WRITE_ONLY, frame.name),
    ]
    kernel = cl.Program(context, SOURCE).build().gather
    kernel.set_args(*objects)
    for step in 1, 2:
        cl.enqueue_acquire_gl_objects(queue, objects)
        cl.enqueue_nd_range_kernel(queue, kernel, (5, 3), None)
        cl.enqueue_release_gl_objects(queue, objects).wait()
        np.testing.assert_allclose(store.read(), 1 + step * (texels / 255), atol=1e-6)
        np.testing.assert_allclose(frame.read(), texels / -255, atol=1e-6)

    host, box = np.empty(frame.shape, "f4"), {"origin": (0, 0), "region": (5, 3)}
    for use in (
        lambda: cl.enqueue_nd_range_kernel(queue, kernel, (5, 3), None),
        lambda: cl.enqueue_copy(queue, host, objects[0]),
        lambda: cl.enqueue_copy(queue, host, objects[2], **box),
        lambda: cl.enqueue_fill_buffer(queue, objects[0], np.float32(0), 0, 4),
        lambda: cl.enqueue_map_buffer(queue, objects[0], cl.map_flags.READ, 0, 1, "f4"),
    ):
        with pytest.raises(cl.LogicError, match="belongs to OpenGL"):
            use()


@pytest.mark.parametrize(
    ("target", "shape", "kind"),
    [
        (opengl.TEXTURE_1D, (7,), "TEXTURE1D"),
        (opengl.TEXTURE_1D_ARRAY, (7, 3), "TEXTURE1D_ARRAY"),
        (opengl.TEXTURE_2D, (7, 3), "TEXTURE2D"),
        (opengl.TEXTURE_2D_ARRAY, (7, 3, 2), "TEXTURE2D_ARRAY"),
        (opengl.TEXTURE_3D, (7, 3, 2), "TEXTURE3D"),
    ],
)
def test_textures_are_images(target, shape, kind):
    context, queue = shared()
    texels = noise((*shape[::-1], 4), "f4")
    texture = opengl.Texture(target, opengl.RGBA32F, texels)
    image = cl.GLTexture(context, flags.READ_ONLY, target, 0, texture.name, len(shape))
    assert image.gl_object == (getattr(cl.gl_object_type, kind), texture.name)
    assert image.get_gl_texture_info(cl.gl_texture_info.TEXTURE_TARGET) == target
    assert image.get_gl_texture_info(cl.gl_texture_info.MIPMAP_LEVEL) == 0
    assert (image.shape, image.flags) == (shape, flags.READ_ONLY)
    assert image.format == cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    found, box = np.empty_like(texels), {"origin": (0,) * len(shape), "region": shape}
    cl.enqueue_acquire_gl_objects(queue, [image])
    cl.enqueue_copy(queue, found, image, **box)
    cl.enqueue_copy(queue, image, -texels, **box)
    cl.enqueue_release_gl_objects(queue, [image])
    assert_array_equal(found, texels)
    assert_array_equal(texture.read(), -texels)


@pytest.mark.parametrize(
    "properties", [0, cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE]
)
def test_wait_lists_and_events(properties):
    context, other = shared()
    queue, values = cl.CommandQueue(context, properties=properties), noise(2**20, "i4")
    store = opengl.Buffer(values)
    memory = cl.GLBuffer(context, flags.WRITE_ONLY, store.name)
    assert memory.get_gl_object_info() == (cl.gl_object_type.BUFFER, store.name)
    assert memory.size == values.nbytes
    gate = cl.UserEvent(context)
    try:
        acquired = cl.enqueue_acquire_gl_objects(queue, [memory], wait_for=[gate])
        filled = cl.enqueue_fill_buffer(other, memory, np.int32(7), 4, 8, wait_for=[acquired])
        assert acquired.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    cl.enqueue_release_gl_objects(queue, [memory], wait_for=[filled]).wait()
    values[1:3] = 7
    assert_array_equal(store.read(), values)
    cl.enqueue_acquire_gl_objects(queue, []).wait()


def test_what_lies_over_a_buffer_goes_to_and_fro_with_it():
    context, queue = shared()
    step = queue.device.mem_base_addr_align // 8
    values = noise(4 * step, "u1")
    store = opengl.Buffer(values)
    memory = cl.GLBuffer(context, flags.READ_WRITE, store.name)
    parts = [memory[step:], memory[step:][step:], cl.Buffer.from_int_ptr(memory.int_ptr)]
    texels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
    image = cl.Image(context, flags.READ_ONLY, texels, (step,), buffer=memory)
    host = np.empty(4, "u1")

    def check_refused():
        for part in parts:
            with pytest.raises(cl.LogicError, match="belongs to OpenGL"):
                cl.enqueue_copy(queue, host, part)
            with pytest.raises(cl.LogicError, match="belongs to OpenGL"):
                cl.enqueue_map_buffer(queue, part, cl.map_flags.READ, 0, 1, "u1")
        with pytest.raises(cl.LogicError, match="belongs to OpenGL"):
            cl.enqueue_copy(queue, host, image, origin=(0,), region=(1,))

    check_refused()
    cl.enqueue_acquire_gl_objects(queue, [memory])
    parts.append(memory[3 * step :])
    for part in parts:
        cl.enqueue_fill_buffer(queue, part, np.uint8(7), 0, 1)
    del parts[1]
    cl.enqueue_release_gl_objects(queue, [memory])
    values[::step] = 7
    assert_array_equal(store.read(), values)
    check_refused()
    memory.release()
    check_refused()


def test_a_context_without_the_properties_shares_by_copy():
    context = cl.Context(shared()[0].devices)
    memory = cl.GLBuffer(context, flags.READ_WRITE, opengl.Buffer(np.zeros(2)).name)
    assert "was not made to share" in memory.why_copied
    with pytest.raises(cl.LogicError, match="another context"):
        cl.enqueue_acquire_gl_objects(shared()[1], [memory])


def test_the_device_for_a_context():
    device, key = shared()[0].devices[0], cl.gl_context_info.DEVICES_FOR_GL_CONTEXT_KHR
    properties = get_gl_sharing_context_properties()
    assert cl.have_gl()
    assert dict(properties) == {
        cl.context_properties.GL_CONTEXT_KHR: opengl.usual_context(),
        cl.context_properties.EGL_DISPLAY_KHR: opengl.display(),
    }
    assert device in cl.get_gl_context_info_khr(properties, key, device.platform)


def test_mistakes_are_named():
    context, queue = shared()
    name = opengl.Buffer(np.zeros(2)).name
    memory, plain = cl.GLBuffer(context, flags.READ_WRITE, name), cl.Buffer(context, 0, 4)
    for mistake, words in [
        (lambda: cl.GLBuffer(context, flags.READ_WRITE, 99999), "INVALID_GL_OBJECT.*no buffer"),
        (lambda: cl.GLBuffer(context, flags.COPY_HOST_PTR, name), "INVALID_VALUE.*flags"),
        (lambda: cl.GLTexture(context, 0, 0, 0, name, 2), "not the target of a texture"),
        (lambda: cl.enqueue_acquire_gl_objects(queue, [plain]), "INVALID_GL_OBJECT"),
        (lambda: cl.enqueue_release_gl_objects(queue, [memory]), "not mapped"),
    ]:
        with pytest.raises(cl.LogicError, match=words):
            mistake()
    memory.release()
    with pytest.raises(cl.LogicError, match="no longer shared"):
        cl.enqueue_acquire_gl_objects(queue, [memory])
    with opengl.instead(0), pytest.raises(cl.LogicError, match="no current OpenGL context"):
        get_gl_sharing_context_properties()


@pytest.mark.cpu
def test_a_driver_that_shares(run_python, tmp_path):
    """PoCL does not, so a layer stands in. It refuses the last buffer, which is then copied."""
    here, layer = Path(__file__).parent, tmp_path / "layer.so"
    run("cc", "-shared", "-fPIC", "-o", layer, here / "gl_sharing_layer.c", "-lGL")
    done = run_python(
        f"""
        import sys
        sys.path.insert(0, {str(here)!r})
        import numpy as np, opengl, wherry
        wherry.install()
        opengl.start()
        import pyopencl as cl

        texels, persistent = opengl.noise((2, 3, 4), "f4"), 0xC3
        texture = opengl.Texture(opengl.TEXTURE_2D, opengl.RGBA32F, texels)
        refused, store = opengl.Buffer(texels * 0), opengl.Buffer(texels * 0)
        opengl.gl.BufferStorage(opengl.ARRAY_BUFFER, texels.nbytes, 0, persistent)
        opengl.gl.MapBufferRange(opengl.ARRAY_BUFFER, 0, texels.nbytes, persistent)

        context = cl.Context(properties=cl.get_gl_sharing_context_properties())
        queue = cl.CommandQueue(context)
        image = cl.GLTexture(context, 0, opengl.TEXTURE_2D, 0, texture.name, 2)
        native, copied = (cl.GLBuffer(context, 0, each.name) for each in (store, refused))
        assert (image.why_copied, native.why_copied) == (None, None)
        cl.enqueue_acquire_gl_objects(queue, [image, copied, native])
        cl.enqueue_copy(queue, native, image, offset=0, origin=(0, 0), region=(3, 2))
        cl.enqueue_copy(queue, copied, native)
        cl.enqueue_release_gl_objects(queue, [copied, native])
        assert (store.read() == texels).all() and (refused.read() == texels).all()
        with opengl.instead(0):
            cl.enqueue_release_gl_objects(queue, [image])
        image.release()
        """,
        OPENCL_LAYERS=str(layer),
    )
    assert (done.returncode, done.stdout) == (0, "acquire 2\nrelease 1\nrelease 1\n"), done.stderr
    assert (
        "by copy (cannot share the OpenGL object with OpenCL: CL_INVALID_GL_OBJECT)" in done.stderr
    )
