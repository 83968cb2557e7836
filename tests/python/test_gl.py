"""wherry.gl, and through it <wherry/gl.h>. On a GPU each test runs natively and by copy."""

import re
import time
from pathlib import Path

import numpy as np
import opengl
import pytest
from numpy.testing import assert_array_equal
from opengl import gl, noise

import wherry
from wherry.gl import SharedBuffer, SharedImage, mapped

pytestmark = [pytest.mark.opengl, pytest.mark.usefixtures("gl_context")]

# For each dtype and way of reading it, the internal formats of 1, 2 and 4 channels.
FORMATS = {
    ("u1", False): (0x8229, 0x822B, 0x8058),
    ("u2", False): (0x822A, 0x822C, 0x805B),
    ("i1", False): (0x8F94, 0x8F95, 0x8F97),
    ("i2", False): (0x8F98, 0x8F99, 0x8F9B),
    ("f2", False): (0x822D, 0x822F, 0x881A),
    ("f4", False): (0x822E, 0x8230, 0x8814),
    ("u1", True): (0x8232, 0x8238, 0x8D7C),
    ("u2", True): (0x8234, 0x823A, 0x8D76),
    ("u4", True): (0x8236, 0x823C, 0x8D70),
    ("i1", True): (0x8231, 0x8237, 0x8D8E),
    ("i2", True): (0x8233, 0x8239, 0x8D88),
    ("i4", True): (0x8235, 0x823B, 0x8D82),
}
OLDER_FORMATS = [
    ("u1", 1, [0x1903, 0x1909, 0x8040, 1]),
    ("u1", 2, [0x8227]),
    ("u1", 4, [0x1908, 0x8C43, 4]),
    ("u2", 1, [0x8042]),
    ("f4", 1, [0x8818]),
]


@pytest.fixture(autouse=True, params=["copy", pytest.param("native", marks=pytest.mark.gpu)])
def path(request, monkeypatch):
    monkeypatch.setenv("WHERRY_GL", request.param)
    return request.param


@pytest.fixture
def either_path(path, monkeypatch):
    """For objects that a driver need not take."""
    if path == "native":
        monkeypatch.delenv("WHERRY_GL")


def contents(shared, like):
    values = np.empty_like(like)
    shared.context.stream.download(values, shared.buffer)
    return values


def swap(shared, old, read):
    """Checks that the device sees `old`, and that OpenGL sees what the device writes instead."""
    new = noise(old.shape, old.dtype, seed=1)
    with mapped(shared):
        found = shared.image.get()
        shared.image.set(new.reshape(found.shape))
    assert_array_equal(found, old if old.shape[-1] > 1 else old[..., 0], strict=True)
    assert_array_equal(read(), new)


def test_a_kernel_and_opengl_take_turns(kernels, stream, path):
    x, y = noise(100_000, "f4").round(), np.zeros(100_000, "f4")
    stores = opengl.Buffer(y), opengl.Buffer(x)
    out, added = SharedBuffer(stores[0].name), SharedBuffer(stores[1].name, access="read_only")
    assert (out.why_copied is None) == (path == "native")
    for frame in range(4):
        stores[1].write(x + frame)
        with mapped(out, added, stream=stream):
            assert out.is_mapped
            arguments = out.buffer, added.buffer, 2, y.size
            kernels.kernel("axpy")(*arguments, grid=400, block=256, stream=stream)
        y += 2 * (x + frame)
        assert_array_equal(stores[0].read(), y)
    assert not out.is_mapped


def test_deferred_array_work_ends_before_the_unmap():
    values = noise(64, "i4") // 4
    store = opengl.Buffer(values)
    shared = SharedBuffer(store.name)
    array = wherry.Array(values.shape, values.dtype, memory=shared.buffer)
    for _ in range(2):
        with mapped(shared):
            array += 1
            doubled = array * 2
    assert_array_equal(store.read(), values + 2)
    assert_array_equal(doubled.get(), (values + 2) * 2)


def test_contents_that_are_discarded(context):
    store = opengl.Buffer(np.zeros(8, "i4"))
    shared = SharedBuffer(store.name, access="write_discard")
    for frame in 1, 2:
        with mapped(shared):
            context.stream.upload(shared.buffer, np.full(8, frame, "i4"))
        assert_array_equal(store.read(), np.full(8, frame))


def test_a_store_that_the_host_may_not_write(context):
    values = noise(33, "u1")
    store = opengl.Buffer(values)
    gl.BufferStorage(opengl.ARRAY_BUFFER, values.nbytes, values, 0)
    shared = SharedBuffer(store.name)
    with mapped(shared):
        context.stream.upload(shared.buffer, ~contents(shared, values))
    assert_array_equal(store.read(), ~values)


@pytest.mark.parametrize(("dtype", "is_integer"), FORMATS)
def test_formats(dtype, is_integer, either_path):
    for channels, internal in zip((1, 2, 4), FORMATS[dtype, is_integer], strict=True):
        texels = noise((3, 5, channels), dtype)
        texture = opengl.Texture(opengl.TEXTURE_2D, internal, texels, is_integer)
        swap(SharedImage(texture.name), texels, texture.read)


@pytest.mark.parametrize(("dtype", "channels", "formats"), OLDER_FORMATS)
def test_older_formats(dtype, channels, formats, either_path):
    for internal in formats:
        texels = noise((3, 5, channels), dtype)
        texture = opengl.Texture(opengl.TEXTURE_2D, internal, texels)
        swap(SharedImage(texture.name), texels, texture.read)


@pytest.mark.parametrize(
    ("target", "shape"),
    [
        (opengl.TEXTURE_1D, [7]),
        (opengl.TEXTURE_1D_ARRAY, [3, 7]),
        (opengl.RECTANGLE, [3, 7]),
        (opengl.TEXTURE_2D_ARRAY, [2, 3, 7]),
        (opengl.TEXTURE_3D, [2, 3, 7]),
    ],
)
def test_targets(target, shape, path, either_path):
    texels = noise((*shape, 4), "u1")
    texture = opengl.Texture(target, opengl.RGBA8, texels)
    shared = SharedImage(texture.name, target)
    is_linear = target in (opengl.TEXTURE_1D, opengl.TEXTURE_1D_ARRAY)
    assert (shared.why_copied is None) == (path == "native" and not is_linear)
    swap(shared, texels, texture.read)


def test_one_level_of_one_face():
    cube = opengl.Texture(opengl.CUBE_MAP, opengl.R32F)
    places = [(level, opengl.FIRST_FACE + face) for level in range(3) for face in range(6)]
    texels = {at: noise((4 >> at[0], 4 >> at[0], 1), "f4", seed=at[1]) for at in places}
    for place in places:
        cube.define(texels[place], *place)
    level, face = chosen = places[9]
    swap(SharedImage(cube.name, face, level), texels.pop(chosen), lambda: cube.read(*chosen))
    for place, untouched in texels.items():
        assert_array_equal(cube.read(*place), untouched)


def test_a_renderbuffer():
    frame, colour = opengl.Renderbuffer(3, 5), [0.25, -2, 3, 1]
    shared = SharedImage(frame.name, opengl.RENDERBUFFER)
    frame.clear(colour)
    swap(shared, np.full(frame.shape, colour, "f4"), frame.read)


def test_the_programs_state_is_neither_obeyed_nor_changed():
    texels, values = noise((2, 3, 5, 1), "f4"), noise(9, "u1")
    volume, store = opengl.Texture(opengl.TEXTURE_3D, opengl.R32F, texels), opengl.Buffer(values)
    frame = opengl.Renderbuffer(3, 5)
    frame.clear([1, 2, 3, 4])
    # Byte order, row length, skipped rows and pixels, skipped images, image height; alignment.
    settings = [0xD00, 0xD02, 0xD03, 0xD04, 0x806B, 0x806C]
    settings += [0xCF0, 0xCF2, 0xCF3, 0xCF4, 0x806D, 0x806E]
    alignments = [opengl.PACK_ALIGNMENT, opengl.UNPACK_ALIGNMENT]
    buffers = [opengl.COPY_READ_BUFFER, opengl.COPY_WRITE_BUFFER]
    buffers += [opengl.PIXEL_PACK_BUFFER, opengl.PIXEL_UNPACK_BUFFER]
    bindings = [*buffers[:2], 0x88ED, 0x88EF, 0x8069, 0x806A, 0x8CA7, 0x8CA6, 0x8CAA]

    opengl.Texture(opengl.TEXTURE_2D, opengl.R32F)
    opengl.Texture(opengl.TEXTURE_3D, opengl.R32F)
    opengl.Renderbuffer(1, 1)
    for target in buffers:
        gl.BindBuffer(target, opengl.Buffer(values).name)
    for key in settings + alignments:
        gl.PixelStorei(key, 8)
    try:
        before = list(map(opengl.integer, settings + alignments + bindings))
        assert all(before)
        shared = SharedImage(volume.name, opengl.TEXTURE_3D), SharedBuffer(store.name)
        pixels = SharedImage(frame.name, opengl.RENDERBUFFER)
        with mapped(*shared, pixels):
            shared[0].image.set(-shared[0].image.get())
            pixels.image.set(-pixels.image.get())
        assert list(map(opengl.integer, settings + alignments + bindings)) == before
    finally:
        for key in settings:
            gl.PixelStorei(key, 0)
        for target in buffers:
            gl.BindBuffer(target, 0)
        opengl.start()
    assert_array_equal(volume.read(), -texels)
    assert_array_equal(frame.read(), np.full(frame.shape, [-1, -2, -3, -4]))


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: gl.Enable(0), 0x500),
        (lambda: gl.GenTextures(-1, 0), 0x501),
        (lambda: gl.End(), 0x502),
    ],
)
def test_the_programs_own_error_is_kept(mistake, error):
    store = opengl.Buffer(np.zeros(4))
    mistake()
    with mapped(shared := SharedBuffer(store.name)):
        assert shared.is_mapped
    assert gl.GetError() == error


def test_use_while_opengl_has_it(kernels, context):
    values = noise(4, "i4")
    store = opengl.Buffer(values)
    shared = SharedBuffer(store.name)
    picture = SharedImage(
        opengl.Texture(opengl.TEXTURE_2D, opengl.R32F, noise((2, 2, 1), "f4")).name
    )
    uses = [
        lambda: kernels.kernel("increment")(shared.buffer, block=1),
        lambda: contents(shared, values),
        lambda: context.stream.upload(shared.buffer, values),
        lambda: shared.buffer.address,
        picture.image.get,
        lambda: wherry.Texture(picture.image),
        lambda: wherry.Surface(picture.image),
    ]
    for _ in "before", "after":
        for use in uses:
            with pytest.raises(wherry.StateError, match="belongs to OpenGL"):
                use()
        with mapped(shared, picture):
            assert_array_equal(contents(shared, values), values)
    wherry.gl.map(shared)
    shared.close()
    with pytest.raises(wherry.StateError, match="belongs to OpenGL"):
        uses[0]()
    with pytest.raises(wherry.StateError, match="no longer shared"):
        wherry.gl.unmap(shared)


def test_a_refusal_changes_none_of_the_objects(context, stream):
    first, second = (SharedBuffer(opengl.Buffer(np.zeros(4)).name) for _ in range(2))
    with pytest.raises(wherry.StateError, match="listed twice"):
        wherry.gl.map(first, second, first)
    with mapped(second), pytest.raises(wherry.StateError, match="already mapped"):
        wherry.gl.map(first, second)
    with mapped(first), pytest.raises(wherry.StateError, match="not mapped"):
        wherry.gl.unmap(first, second)
    with stream.capture(), pytest.raises(wherry.StateError, match="graph"):
        wherry.gl.map(first, stream=stream)
    with pytest.raises(wherry.ArgumentError):
        wherry.gl.map(first, 7)
    assert not first.is_mapped
    assert not second.is_mapped


def test_the_wrong_opengl_context_loses_nothing(context):
    store = opengl.Buffer(np.zeros(4))
    with opengl.instead(0), pytest.raises(wherry.StateError, match="no current OpenGL context"):
        SharedBuffer(store.name)
    with mapped(shared := SharedBuffer(store.name)):
        context.stream.upload(shared.buffer, np.ones(4))
        for other, words in (0, "no current"), (opengl.new_context(), "another OpenGL context"):
            with opengl.instead(other), pytest.raises(wherry.StateError, match=words):
                wherry.gl.unmap(shared)
    assert_array_equal(store.read(), np.ones(4))


def test_stores_that_change():
    """NVIDIA's OpenGL itself refuses to redefine a texture that CUDA shares."""
    store = opengl.Buffer(np.zeros(4))
    texture = opengl.Texture(opengl.TEXTURE_2D, opengl.R32F, noise((2, 4, 1), "f4"))
    shared, picture = SharedBuffer(store.name), SharedImage(texture.name, path="copy")
    store.define(np.ones(4))
    with mapped(shared):
        assert_array_equal(contents(shared, np.ones(4)), np.ones(4))
    store.define(np.zeros(5))
    texture.define(noise((4, 2, 1), "f4"))
    for changed in shared, picture:
        with pytest.raises(wherry.StateError, match=r"resized.*share it again"):
            wherry.gl.map(changed)
        changed.close()
    shared = SharedBuffer(store.name)
    assert shared.buffer.size == 40
    gl.DeleteBuffers(1, np.array([store.name], "u4"))
    with pytest.raises(wherry.NotFoundError, match="deleted"):
        wherry.gl.map(shared)


def plane(internal=opengl.RGBA8, channels=4):
    return opengl.Texture(opengl.TEXTURE_2D, internal, noise((2, 2, channels), "u1")).name


def renderbuffer(samples, internal):
    name = opengl.Renderbuffer(2, 2).name
    gl.RenderbufferStorageMultisample(opengl.RENDERBUFFER, samples, internal, 2, 2)
    return SharedImage(name, opengl.RENDERBUFFER)


def buffer_on_the_host():
    store = opengl.Buffer(np.zeros(4))
    gl.MapBufferRange(opengl.ARRAY_BUFFER, 0, 8, 1)
    return SharedBuffer(store.name)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: SharedBuffer(0), "no buffer 0"),
        (lambda: SharedBuffer(-1), "OpenGL name"),
        (lambda: SharedImage(99999), "no texture 99999"),
        (lambda: SharedImage(99999, opengl.RENDERBUFFER), "no renderbuffer 99999"),
        (lambda: SharedBuffer(opengl.Buffer(np.zeros(0)).name), "has no store"),
        (lambda: SharedImage(plane(), level=1), "no store at that level"),
        (lambda: SharedImage(plane(), level=2**31), "no store at that level"),
        (lambda: SharedImage(plane(), opengl.TEXTURE_3D), "not of the target"),
        (lambda: SharedImage(plane(), 0x9100), "target 0x9100 cannot be shared"),
        (lambda: SharedImage(plane(), opengl.CUBE_MAP), "a face at a time"),
        (lambda: SharedImage(plane(opengl.RGB8, 3)), "format 0x8051"),
        (lambda: renderbuffer(0, opengl.DEPTH24), "format 0x81a6"),
        (lambda: renderbuffer(4, opengl.RGBA8), "multisampled"),
        (buffer_on_the_host, "glUnmapBuffer"),
        (lambda: SharedImage(plane(), access="write"), "read_only"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(wherry.Error, match=words):
        mistake()


def test_the_choice_of_path(monkeypatch):
    name, cpu = opengl.Buffer(np.zeros(4)).name, wherry.Context("cpu")
    monkeypatch.setenv("WHERRY_GL", "fast")
    with pytest.raises(wherry.InvalidValueError, match="WHERRY_GL"):
        SharedBuffer(name)
    assert "asked for" in SharedBuffer(name, path="copy").why_copied
    with pytest.raises(wherry.UnsupportedError, match="natively"):
        SharedBuffer(name, path="native", context=cpu)
    monkeypatch.delenv("WHERRY_GL")
    assert "no memory in common" in SharedBuffer(name, context=cpu).why_copied


def test_the_manuals_example():
    page = (Path(__file__).parents[2] / "docs" / "opengl.md").read_text()
    (example,) = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    vertices = noise((8, 4), "f4")
    store = opengl.Buffer(vertices)
    exec(example, {"vbo": store.name, "count": len(vertices)})
    assert_array_equal(store.read(), vertices + np.float32([0, 0.5, 0, 0]))


@pytest.mark.opencl
def test_an_opencl_context_of_wherrys_own(either_path):
    context, texels = wherry.Context("opencl"), noise((2, 3, 7, 4), "u1")
    texture = opengl.Texture(opengl.TEXTURE_2D_ARRAY, opengl.RGBA8, texels)
    shared = SharedImage(texture.name, texture.target, context=context)
    assert shared.why_copied
    swap(shared, texels, texture.read)


def test_access_saves_a_copy(context):
    store = opengl.Buffer(np.zeros(4))
    with mapped(shared := SharedBuffer(store.name, access="read_only", path="copy")):
        context.stream.upload(shared.buffer, np.ones(4))
    assert_array_equal(store.read(), np.zeros(4))
    shared = SharedBuffer(store.name, access="write_discard", path="copy")
    for _ in range(2):
        with mapped(shared):
            assert_array_equal(contents(shared, np.ones(4)), np.zeros(4))
        store.write(np.ones(4))


def test_a_map_does_not_overtake_readers_on_another_stream(context, stream, stalled):
    old, new = noise(64, "i4"), noise(64, "i4", seed=1)
    store = opengl.Buffer(old)
    shared = SharedBuffer(store.name, access="read_only", path="copy")
    seen, other = wherry.Buffer(old.nbytes), wherry.Stream(context)
    wherry.gl.map(shared, stream=stream)
    with stalled(stream):
        stream.copy(seen, shared.buffer, old.nbytes)
        wherry.gl.unmap(shared, stream=stream)
        store.write(new)
        wherry.gl.map(shared, stream=other)
        time.sleep(0.05)
    other.synchronize()
    assert_array_equal(wherry.download(seen, "i4"), old)
    assert_array_equal(contents(shared, new), new)
