"""Programs, kernels and their arguments."""

import gc
import io
import struct
import weakref
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from opencl_fixtures import SOURCE, download, shared, upload

import pyopencl as cl
from pyopencl import cltypes, tools

pytestmark = pytest.mark.opencl

RECORD = np.dtype(
    {"names": ["tag", "weights"], "formats": ["i1", cltypes.float4], "offsets": [0, 16]}
)
EXPECTED = [1, -3, 2**40, 0.5, 7, 6]


def zeros(count):
    return upload(np.zeros(count, np.int32))


def sized_values():
    record = np.array((2, (0, 0, 0, 4)), RECORD)
    return [np.int8(-3), np.uint64(2**40), np.float32(0.5), cltypes.make_float2(6, 7), record]


def run_values(kernel, *values):
    out = zeros(6)
    kernel(shared()[1], (1,), None, out, None, *values)
    return download(out, np.float32).tolist()


def test_each_spelling_of_a_value():
    program, sized = shared()[2], sized_values()
    assert run_values(program.values, *sized) == EXPECTED
    assert run_values(program.values, *(value.tobytes() for value in sized)) == EXPECTED
    assert (
        run_values(program.values, -3, 2**40, 0.5, np.complex64(6 + 7j), sized[4][()]) == EXPECTED
    )
    declared = program.values
    declared.set_scalar_arg_dtypes([None, None, np.int8, np.int64, "f4", cltypes.float2, RECORD])
    assert run_values(declared, -3, 2**40, np.float64(0.5), (6, 7), sized[4]) == EXPECTED
    assert run_values(declared.clone(), -3, 2**40, 0.5, (6, 7), sized[4]) == EXPECTED


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (lambda out: (out,), "takes 2 arguments"),
        (lambda out: (out, 1.5), r"parameter 2 \(value\)"),
        (lambda out: (out, 2**31), "cannot hold"),
        (lambda out: (out, out), "pointer"),
        (lambda out: (out, "1"), "str"),
        (lambda out: (np.int64(64), 1), "given a number"),
        (lambda out: (np.zeros(4, np.int32), 1), "host memory"),
        (lambda out: (cl.LocalMemory(4), 1), "local memory"),
        (lambda out: (out.release() or out, 1), "freed"),
    ],
)
def test_wrong_arguments_are_named(arguments, complaint):
    _, queue, program = shared()
    with pytest.raises(cl.LogicError, match=complaint):
        program.mark(queue, (4,), None, *arguments(zeros(4)))


def test_spellings_that_come_from_other_libraries():
    context, queue, _ = shared()
    source = (
        "kernel void k(global float4 *out, float3 a, float4 b, float c) { *out = a.xyzz * c + b; }"
    )
    kernel, out, three = cl.Program(context, source).build().k, zeros(4), np.float32([2, 4, 6])
    kernel(queue, map(int, [1.0]), None, out, three, np.ones(4, "f4"), Fraction(1, 2))
    assert download(out, np.float32).tolist() == [2, 3, 4, 4]
    with pytest.raises(cl.LogicError, match=r"parameter 3 \(b\).*12 bytes"):
        kernel(queue, (1,), None, out, three, three, 1)


def test_shapes():
    _, queue, program = shared()
    out = zeros(16)
    program.mark(queue, [2, np.int64(2)], (4,), out, 10, g_times_l=True)
    program.mark(queue, np.array([4]), (4,), out, 20, global_offset=(8,))
    program.mark(queue, (3, 0), None, out, 30, allow_empty_ndrange=True).wait()
    assert download(out).tolist() == [14] * 8 + [24] * 4 + [14] * 4
    for global_size, local_size in [
        (4, None),
        ((4, 1), (4,)),
        ((1,) * 4, None),
        ((-1,), None),
        ((4,), (0,)),
    ]:
        with pytest.raises(cl.LogicError, match="size"):
            program.mark(queue, global_size, local_size, out, 0)
    with pytest.raises(cl.LogicError) as caught:
        program.mark(queue, (1 << 20,), (1 << 20,), out, 0)
    codes = cl.status_code.INVALID_WORK_GROUP_SIZE, cl.status_code.INVALID_WORK_ITEM_SIZE
    assert (caught.value.routine, caught.value.code in codes) == ("clEnqueueNDRangeKernel", True)


def test_local_memory():
    _, queue, program = shared()
    data = upload(np.arange(8, dtype=np.int32))
    program.reverse(queue, (8,), (4,), data, cl.LocalMemory(16))
    assert download(data).tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
    with pytest.raises(cl.Error, match="room"):
        program.reverse(queue, (8,), (4,), data, cl.LocalMemory(1 << 30))


def test_each_kernel_object_keeps_its_own_arguments():
    _, queue, program = shared()
    first, second, value, out = program.mark, program.mark, np.array(1, np.int32), zeros(4)
    with pytest.raises(cl.LogicError, match=r"\(out\): it is not set"):
        cl.enqueue_nd_range_kernel(queue, first, (4,), (4,))
    first.set_args(out, value)
    value[...] = 50
    second.set_args(zeros(4), bytearray(struct.pack("i", 2)))
    twin, kept = first.clone(), weakref.ref(out)
    del out, first
    gc.collect()
    for kernel in (twin, second):
        cl.enqueue_nd_range_kernel(queue, kernel, (4,), (4,))
    assert download(kept()).tolist() == [5] * 4
    with pytest.raises(cl.LogicError, match="INVALID_ARG_INDEX"):
        twin.set_arg(2, value)


def test_a_call_sets_arguments_without_holding_memory():
    _, queue, program = shared()
    kernel, out = program.mark, zeros(4)
    kernel(queue, (4,), (4,), out, 1)
    kernel.set_arg(1, np.int32(2))
    cl.enqueue_nd_range_kernel(queue, kernel, (4,), (4,))
    assert download(out).tolist() == [6] * 4
    del out
    with pytest.raises(cl.LogicError, match="gone"):
        cl.enqueue_nd_range_kernel(queue, kernel, (4,), (4,))


def test_a_cycle_through_a_kernel_and_a_buffer_is_collected():
    kernel, out = cl.Kernel(shared()[2], "mark"), zeros(1)
    kernel.set_args(out, 1)
    out.writer, watch = kernel, weakref.ref(out)
    del kernel, out
    gc.collect()
    assert watch() is None


def test_threads_share_a_kernel():
    context, _, program = shared()
    kernel = program.mark

    def work(number):
        queue, out, host = cl.CommandQueue(context), zeros(4), np.empty(4, np.int32)
        for value in range(100 * number, 100 * number + 50):
            kernel(queue, (4,), (4,), out, value)
            cl.enqueue_copy(queue, host, out)
            assert host[0] == value + 4

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(work, range(4)))) == 4


def test_questions_about_programs_and_kernels():
    context, queue, program = shared()
    assert program.source == SOURCE
    names = sorted(kernel.function_name for kernel in program.all_kernels())
    assert names == ["mark", "reverse", "sample", "source", "values"]
    kernel = program.reverse
    assert (kernel.num_args, kernel.program, kernel.context) == (2, program, context)
    assert kernel.get_arg_info(1, cl.kernel_arg_info.NAME) == "room"
    key = cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
    assert kernel.get_work_group_info(key, queue.device) == [0, 0, 0]
    with pytest.raises(AttributeError, match="reverse"):
        program.revert  # noqa: B018
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_NAME"):
        cl.Kernel(program, "revert")
    with pytest.raises(cl.LogicError, match="not built"):
        cl.Kernel(cl.Program(context, SOURCE), "mark")


def result_of(program):
    out = zeros(1)
    program.put(shared()[1], (1,), None, out)
    return download(out)[0]


def test_options_headers_and_rebuilding(tmp_path, monkeypatch):
    context, queue, _ = shared()
    program = cl.Program(
        context, '#include "a.h"\nkernel void put(global int *p) { *p = A + B + C; }'
    )
    with pytest.raises(cl.RuntimeError, match=r"a\.h") as caught:
        program.build()
    assert caught.value.routine == "clBuildProgram"
    assert "a.h" in program.get_build_info(queue.device, cl.program_build_info.LOG)
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-DC=100")
    for value, options in enumerate([f"-I {tmp_path} -D B=10", ["-I", tmp_path, b"-D B=10"]]):
        (tmp_path / "a.h").write_text(f"#define A {value}")
        assert result_of(program.build(options)) == 110 + value
    assert "B=10" in program.get_build_info(queue.device, cl.program_build_info.OPTIONS)
    assert result_of(cl.Program(context, context.devices, program.binaries).build()) == 111


def test_one_string_of_options_is_read_as_a_shell_reads_it(tmp_path):
    (tmp_path / "a.h").write_text("#define A 1")
    source = '#include "a.h"\nkernel void put(global int *p) { *p = A + B + C + D + E; }'
    program = cl.Program(shared()[0], source)
    options = rf"""-I '{tmp_path}' -DB='(2*5)' -D 'C=100' -DD="500 + 500" -DE=\(1\<\<14\)"""
    assert result_of(program.build(options)) == 1111 + 2**14
    with pytest.raises(cl.LogicError, match="No closing quotation"):
        program.build("-DB='1")


def test_compiling_and_linking():
    context = shared()[0]
    header = cl.Program(context, "int seven(void);")
    library = cl.Program(context, "int seven(void) { return 7; }").compile()
    main = cl.Program(
        context, '#include "seven.h"\nkernel void put(global int *p) { *p = seven(); }'
    )
    main.compile(headers=[("seven.h", header)])
    assert result_of(cl.link_program(context, [library, main])) == 7
    with pytest.raises(cl.RuntimeError, match="misspelt"):
        cl.Program(context, "int f(void) { return misspelt; }").compile()


def test_a_captured_call_runs_again(monkeypatch):
    context, queue, program = shared()
    text, names, made = io.StringIO(), {}, []
    program.values.capture_call(text, queue, (1,), None, zeros(6), None, *sized_values())
    make = cl.Buffer
    monkeypatch.setattr(cl, "create_some_context", lambda: context)
    monkeypatch.setattr(cl, "Buffer", lambda *a, **k: made.append(make(*a, **k)) or made[-1])
    exec(text.getvalue(), names)
    names["main"]()
    assert download(made[0], np.float32).tolist() == EXPECTED


def test_structs_get_the_device_s_layout():
    context, queue, _ = shared()
    packed = np.dtype([("tag", "i1"), ("weights", cltypes.float4)])
    matched, declaration = tools.match_dtype_to_c_struct(queue.device, "record", packed, context)
    assert matched == RECORD
    assert declaration.split() == "typedef struct { char tag; float4 weights; } record;".split()  # noqa: SIM905


def test_complex_fields_are_aligned_as_in_numpy():
    context, queue, _ = shared()
    aligned = np.dtype([("tag", "i1"), ("amplitude", "c8")], align=True)
    assert tools.match_dtype_to_c_struct(queue.device, "wave", aligned, context)[0] == aligned


def test_the_counter_based_generators_give_pyopencl_s_numbers():
    """The expected words come from the same calls under PyOpenCL 2026.1.1."""
    expected = {
        "philox2x32": 3184139476,
        "philox4x32": 2736066394,
        "threefry2x32": 426852333,
        "threefry2x64": 9663901229625732765,
        "threefry4x32": 3601104664,
        "threefry4x64": 15598906668828012431,
    }
    source = """
    #include <pyopencl-random123/philox.cl>
    #include <pyopencl-random123/threefry.cl>
    #define DRAW(G) { \\
        G##_ctr_t c = {{1, 2}}; \\
        G##_ukey_t u; \\
        for (int j = 0; j < sizeof u / sizeof u.v[0]; j++) u.v[j] = ~j * 977; \\
        *out++ = G(G##_R(7, c, G##keyinit(u)), u).v[1] + G##_rounds; }
    kernel void draw(global uint64_t *out) { DRAWS }
    """.replace("DRAWS", " ".join(f"DRAW({name})" for name in expected))
    out = zeros(2 * len(expected))
    cl.Program(shared()[0], source).build().draw(shared()[1], (1,), None, out)
    assert download(out, np.uint64).tolist() == list(expected.values())


def test_names_of_types():
    assert tools.dtype_to_ctype(np.uint16) == "ushort"
    assert tools.get_or_register_dtype("unsigned long") == np.uint64
    assert (cltypes.int3.itemsize, cltypes.make_int3(1, z=3).tolist()) == (16, (1, 0, 3, 0))
    parameters = tools.parse_arg_list("__global const float4 *x, unsigned n", with_offset=True)
    declared = [parameter.declarator() for parameter in parameters]
    assert declared == ["__global float4 *x__base, long x__offset", "uint n"]
    assert tools.get_arg_list_scalar_arg_dtypes(parameters) == [None, np.int64, np.uint32]
    with pytest.raises(ValueError, match="quaternion"):
        tools.parse_c_arg("quaternion q")


def test_an_event_that_is_kept_after_many_were_dropped_is_still_a_launchs():
    _, queue, program = shared()
    out = upload(np.zeros(1, np.int32))
    for _ in range(20):
        program.mark(queue, (1,), None, out, 0)
    event = program.mark(queue, (1,), None, out, 1)
    queue.finish()
    assert (event.command_type, event.command_queue) == (cl.command_type.NDRANGE_KERNEL, queue)
    assert event.command_execution_status == cl.command_execution_status.COMPLETE


@pytest.mark.parametrize("packed", [np.uint8([1, 2, 0, 0]), np.array(b"\1\2", "S4")])
def test_bytes_in_an_array_make_up_an_integer(packed):
    _, queue, program = shared()
    out = upload(np.zeros(1, np.int32))
    program.mark(queue, (1,), (1,), out, packed)
    assert download(out).tolist() == [0x201 + 1]


def test_local_memory_size_counts_a_kernels_own_arguments():
    _, queue, program = shared()
    kernel, key = program.reverse, cl.kernel_work_group_info.LOCAL_MEM_SIZE
    kernel.set_arg(1, cl.LocalMemory(1024))
    program.reverse(queue, (1,), (1,), upload(np.zeros(1, np.int32)), cl.LocalMemory(4096))
    assert 1024 <= kernel.get_work_group_info(key, queue.device) < 2048


def test_common_slips_are_explained():
    context, queue, _ = shared()
    kernel = cl.Program(context, "kernel void k(global int *p) {}").build().k
    with pytest.raises(cl.LogicError, match="size 8 is not a multiple of the local size 3"):
        kernel(queue, (8,), (3,), zeros(8))
    with pytest.raises(cl.LogicError, match="local size must be a tuple, not Buffer"):
        kernel(queue, (8,), zeros(8))
    with pytest.raises(cl.LogicError, match=r"give its \.data"):
        kernel(queue, (8,), None, cl.array.empty(queue, 8, np.int32))
    with pytest.raises(cl.LogicError, match="the size is 0"):
        cl.Buffer(context, cl.mem_flags.READ_WRITE, 0)
    with pytest.raises(TypeError, match="properties by keyword"):
        cl.CommandQueue(context, cl.command_queue_properties.PROFILING_ENABLE)
    with pytest.raises(cl.RuntimeError, match="needs the property PROFILING_ENABLE"):
        cl.enqueue_marker(queue).get_profiling_info(cl.profiling_info.END)
    if "NVIDIA" not in context.devices[0].platform.name:  # which takes it, unlike the specification
        with pytest.raises(cl.LogicError, match=r"no such image of .*RGB"):
            cl.image_from_array(context, np.zeros((4, 4, 3), np.uint8), 3)
