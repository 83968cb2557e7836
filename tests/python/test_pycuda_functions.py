"""pycuda.compiler, and the modules and functions of pycuda.driver."""

import struct

import numpy as np
import pytest

import pycuda.driver as drv
from pycuda import characterize, compiler

pytestmark = pytest.mark.usefixtures("current")

ANSWER = "__global__ void answer(int *y) { *y = ANSWER; }"
SCALE_PTX = """
.version 7.0
.target sm_70
.address_size 64
.visible .entry scale(.param .u64 out, .param .f32 a, .param .s32 n)
{
    .reg .u64 %p; .reg .f32 %a, %b; .reg .s32 %n;
    ld.param.u64 %p, [out]; ld.param.f32 %a, [a]; ld.param.s32 %n, [n];
    cvt.rn.f32.s32 %b, %n; mul.f32 %a, %a, %b;
    st.f32 [%p], %a;
    ret;
}
"""


def answer_of(module):
    y = np.empty(1, np.int32)
    module.get_function("answer")(drv.Out(y), block=(1, 1, 1))
    return y[0]


def launched_shape(launch):
    out = drv.mem_alloc(24)
    launch(out)
    return drv.from_device(out, 6, np.uint32).tolist()


@pytest.mark.parametrize("on_stream", [False, True])
def test_argument_handlers(source_module, on_stream):
    x, y = np.arange(100, dtype=np.float32), np.ones(100, np.float32)
    stream = drv.Stream() if on_stream else None
    axpy = source_module.get_function("axpy")
    assert axpy(drv.InOut(y), drv.In(x), 2, 100, block=(64, 1, 1), grid=(2,), stream=stream) is None
    np.testing.assert_array_equal(y, 1 + 2 * x)


def test_timed_calls(source_module):
    increment, counter = source_module.get_function("increment"), drv.to_device(np.int32(0))
    assert 0 < increment(counter, block=(4, 1, 1), time_kernel=True) < 10
    assert 0 < increment.prepare("P").prepared_timed_call((2, 1), (4, 1, 1), counter)() < 10
    assert drv.from_device(counter, (), np.int32) == 12


def test_dynamic_shared_memory_in_each_form(source_module):
    reverse, values = source_module.get_function("reverse"), drv.to_device(np.int32([1, 2, 3]))
    reverse(values, block=(3, 1, 1), shared=12)
    reverse.prepare("P").prepared_call((1, 1), (3, 1, 1), values, shared_size=12)
    reverse.prepare("P", (3, 1, 1), 12).prepared_async_call((1, 1), None, values)
    assert drv.from_device(values, 3, np.int32).tolist() == [3, 2, 1]


def test_more_shared_memory_on_request(source_module):
    reverse, values = source_module.get_function("reverse"), np.int32([1, 2])
    with pytest.raises(drv.LogicError, match="shared"):
        reverse(drv.InOut(values), block=(2, 1, 1), shared=60_000)
    reverse.set_attribute(drv.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, 60_000)
    reverse(drv.InOut(values), block=(2, 1, 1), shared=60_000)
    assert reverse.max_dynamic_shared_size_bytes == 60_000
    assert values.tolist() == [2, 1]


def test_block_given_to_prepare_can_be_overridden(source_module):
    shape = source_module.get_function("shape").prepare([np.intp], block=(2, 3, 4))
    assert launched_shape(lambda out: shape.prepared_call((5,), out)) == [5, 1, 1, 2, 3, 4]
    assert launched_shape(lambda out: shape.prepared_call((5,), (7,), out)) == [5, 1, 1, 7, 1, 1]


def test_python_2_division_in_a_grid(source_module):
    shape = source_module.get_function("shape")
    assert launched_shape(lambda out: shape(out, block=(8 / 2, 1, 1), grid=(2.0, 1)))[::3] == [2, 4]
    with pytest.warns(RuntimeWarning, match="rounded down"):
        assert launched_shape(lambda out: shape(out, block=(1,), grid=(7 / 2,)))[0] == 3


def test_arguments_set_before_the_launch(source_module):
    axpy, y = source_module.get_function("axpy"), drv.to_device(np.float32([1, 2, 3]))
    axpy.set_block_shape(1, 1, 1)
    axpy.param_set(y, y, np.float32(1), np.int32(3))
    axpy.launch_grid(3, 1)
    axpy.param_setv(0, struct.pack("PP", int(y), int(y)))
    axpy.param_setf(16, 0.5)
    axpy.param_seti(20, 3)
    axpy.param_set_size(24)
    axpy.launch()
    assert drv.from_device(y, 3, np.float32).tolist() == [3, 4, 6]


def test_misuse_of_functions(source_module):
    axpy = source_module.get_function("axpy")
    with pytest.raises(ValueError, match="block size"):
        axpy(0, 0, 0, 0)
    with pytest.raises(drv.LogicError, match="prepare"):
        axpy.prepared_call((1,), (1,), 0, 0, 0, 0)
    with pytest.raises(TypeError, match="takes 4"):
        axpy.prepare("2Pf")
    with pytest.raises(ValueError, match="'z'"):
        axpy.prepare("PPfz")
    with pytest.raises(TypeError, match="a stream"):
        axpy.prepare("2Pfi").prepared_async_call((1,), (1,))
    with pytest.raises(drv.LogicError, match="absent"):
        source_module.get_function("absent")


def test_function_attributes(source_module):
    axpy = source_module.get_function("axpy")
    axpy.set_cache_config(drv.func_cache.PREFER_L1)
    assert axpy.num_regs == axpy.get_attribute(drv.function_attribute.NUM_REGS)
    assert (axpy.max_threads_per_block, axpy.shared_size_bytes) == (1024, 0)


def test_globals(source_module):
    address, size = source_module.get_global("weights")
    drv.memset_d8(address, 0, size)
    drv.memcpy_htod(address + 4, np.float32([5, 6]))
    y = np.empty(4, np.float32)
    source_module.get_function("weigh")(drv.Out(y), block=(4, 1, 1))
    assert y.tolist() == [0, 5, 6, 0]


def test_default_flags_serve_when_no_options_are_given(monkeypatch):
    monkeypatch.setattr(compiler, "DEFAULT_NVCC_FLAGS", ["-DANSWER=1"])
    assert answer_of(compiler.SourceModule(ANSWER)) == 1
    with pytest.raises(drv.CompileError, match="ANSWER") as caught:
        compiler.SourceModule(ANSWER, options=[])
    assert "ANSWER" in caught.value.stderr


def test_compiled_images_load_from_buffers_and_files(tmp_path):
    image = compiler.compile(ANSWER, options=["-DANSWER=1"], cache_dir=tmp_path / "cache")
    (tmp_path / "image").write_bytes(image)
    messages = []
    assert answer_of(drv.module_from_buffer(image, [], lambda *all: messages.append(all[0]))) == 1
    assert answer_of(drv.module_from_file(tmp_path / "image")) == 1
    assert any((tmp_path / "cache").iterdir())
    with pytest.raises(drv.Error):
        drv.module_from_buffer(b"no image", [], lambda *all: messages.append(all[0]))
    with pytest.raises(drv.RuntimeError, match="missing"):
        drv.module_from_file(tmp_path / "missing")
    assert messages == [True, False]


def test_compiler_warnings_are_python_warnings(tmp_path, monkeypatch):
    monkeypatch.setenv("PYCUDA_DISABLE_CACHE", "")
    with pytest.warns(UserWarning, match="mind the gap"):
        compiler.SourceModule("#warning mind the gap\n", cache_dir=tmp_path)
    assert not any(tmp_path.iterdir())


def test_dynamic_module_joins_sources():
    module = compiler.DynamicModule()
    module.add_source("__device__ int deep();\n" + ANSWER, ["-DANSWER=deep()"])
    module.add_source("__device__ int deep() { return 42; }").link()
    assert answer_of(module) == 42


def test_sizeof():
    assert characterize.sizeof("pair", "struct pair { char a; double b; };") == 16


@pytest.mark.gpu
def test_kernels_launch_kernels():
    module = compiler.DynamicSourceModule("""
    __global__ void inner(int *y) { *y = 42; }
    __global__ void answer(int *y) { inner<<<1, 1>>>(y); }""")
    assert answer_of(module) == 42


@pytest.mark.gpu
def test_prepared_types_stand_in_for_a_missing_signature():
    scale, out = drv.module_from_buffer(SCALE_PTX).get_function("scale"), drv.mem_alloc(4)
    scale(out, np.float32(1.5), np.int32(2), block=(1, 1, 1))
    assert drv.from_device(out, (), np.float32) == 3
    scale.prepare("Pfi").prepared_call((1,), (1,), out, 2, -3)
    assert drv.from_device(out, (), np.float32) == -6
    with pytest.raises(OverflowError):
        scale.prepared_call((1,), (1,), out, 2, 2**31)
    with pytest.raises(TypeError):
        scale.prepared_call((1,), (1,), out, 2, 0.5)


@pytest.mark.parametrize(
    ("prepared", "declared"), [("i", "uint32"), ("I", "int32"), ("Q", "int64")]
)
def test_a_prepared_integer_of_the_other_sign_passes_its_bits(source_module, prepared, declared):
    echo, out = source_module.get_function(f"echo_{declared}"), drv.mem_alloc(8)
    echo.prepare("P" + prepared)
    for value in (np.iinfo(prepared).min, 7, np.iinfo(prepared).max):
        echo.prepared_call((1,), (1,), out, value)
        assert drv.from_device(out, (), prepared) == value


def test_prepare_records_the_format(source_module):
    echo = source_module.get_function("echo_float32")
    assert echo.prepare("Pf").arg_format == "Pf"
    assert echo.prepare(iter([None, np.float32])).arg_format == "Pf"


def test_debugging_adds_debugging_information():
    source = "__global__ void empty() {}"
    drv.set_debugging()
    try:
        assert b".debug_info" in compiler.compile(source)
    finally:
        drv.set_debugging(False)
    assert b".debug_info" not in compiler.compile(source)


def test_nvcc_version(tmp_path):
    nvcc = tmp_path / "nvcc"
    with pytest.warns(UserWarning, match="unknown"):
        assert compiler.get_nvcc_version(str(nvcc)) is None
    nvcc.write_text('#!/bin/sh\necho "asked for $1"')
    nvcc.chmod(0o700)
    assert compiler.get_nvcc_version(str(nvcc)) == "asked for --version\n"
