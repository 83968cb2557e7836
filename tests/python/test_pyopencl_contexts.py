"""Platforms, devices, contexts, queues, events and errors."""

import gc
import pickle
import queue as queues
import threading
import weakref

import numpy as np
import pytest
from opencl_fixtures import COMPLETE, closed_gate, download, shared, upload

import pyopencl as cl
import wherry
from pyopencl.characterize import performance

pytestmark = pytest.mark.opencl


def test_answers_have_their_types():
    context, queue, _ = shared()
    device = queue.device
    assert context.devices == [device] == context.get_info(cl.context_info.DEVICES)
    assert device in device.platform.get_devices()
    assert device.platform in cl.get_platforms()
    assert device.version.startswith("OpenCL {}.{}".format(*device._get_cl_version()))
    assert len(device.max_work_item_sizes) == device.max_work_item_dimensions
    assert device.parent_device is None
    assert isinstance(device.partition_affinity_domain, list)
    assert queue.get_info(cl.command_queue_info.CONTEXT) is context
    described = {found.name: found for found in wherry.devices("opencl")}[device.name]
    assert described.compute_units == device.max_compute_units
    if device._get_cl_version() >= (3, 0):
        assert {each.name for each in device.extensions_with_version} <= {
            *device.extensions.split()
        }
    with pytest.raises(cl.LogicError, match="clGetDeviceInfo failed: INVALID_VALUE"):
        device.get_info(0x7777)


def test_choosing_a_device(monkeypatch):
    device = shared()[1].device
    platform = device.platform
    numbers = cl.get_platforms().index(platform), platform.get_devices().index(device)
    for setting in ("{}:{}".format(*numbers), f"{platform.name[:6].upper()}:{device.name[:6]}"):
        monkeypatch.setenv("PYOPENCL_CTX", setting)
        assert cl.choose_devices() == [device]
    monkeypatch.setenv("PYOPENCL_CTX", "no such")
    assert cl.choose_devices(answers=numbers) == [device]
    with pytest.raises(cl.RuntimeError, match=r"'no such' names no platform; there are: \[0\]"):
        cl.create_some_context()
    monkeypatch.delenv("PYOPENCL_CTX")
    last = wherry.devices("opencl")[-1]
    monkeypatch.setenv("WHERRY_DEVICE", last.id)
    assert cl.choose_devices()[0].name == last.name
    monkeypatch.setenv("WHERRY_DEVICE", "opencl:99")
    with pytest.raises(cl.RuntimeError, match="99"):
        cl.choose_devices()


def test_no_platform_says_what_to_install(run_python, tmp_path):
    script = """
        import pyopencl as cl
        for attempt in (cl.get_platforms, cl.create_some_context, cl.Context):
            try:
                attempt()
            except cl.Error as error:
                print(error)
    """
    lines = run_python(
        script, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES=""
    ).stdout.splitlines()
    assert ["pocl-opencl-icd" in line for line in lines] == [True] * 3


def test_a_context_with_properties_closes_with_its_last_user():
    device = shared()[1].device
    properties = [(cl.context_properties.PLATFORM, device.platform)]
    context = cl.Context(properties=properties, dev_type=device.type)
    assert context.properties == properties
    assert context != shared()[0]
    buffer, alive = cl.Buffer(context, 0, 4), weakref.ref(context)
    with pytest.raises(cl.LogicError, match="context"):
        shared()[2].mark(shared()[1], (1,), None, buffer, np.int32(0))
    del context
    assert buffer.context is alive()
    del buffer
    gc.collect()
    assert alive() is None


def test_sub_devices_run_kernels_or_are_refused():
    device, equally = shared()[1].device, cl.device_partition_property.EQUALLY
    if equally not in device.partition_properties:
        with pytest.raises(cl.Error):
            device.create_sub_devices([equally, 1])
        return
    parts = device.create_sub_devices([equally, 1])
    assert len(parts) == device.max_compute_units
    assert (parts[0].parent_device, parts[0].max_compute_units) == (device, 1)
    context = cl.Context(parts[:1])
    queue, out, host = cl.CommandQueue(context), cl.Buffer(context, 0, 4), np.zeros(1, np.int32)
    program = cl.Program(context, "kernel void put(global int *p) { *p = 7; }").build()
    program.put(queue, (1,), None, out)
    cl.enqueue_copy(queue, host, out)
    assert host[0] == 7


def test_handles_go_round_and_keep_their_counts():
    context, queue, program = shared()
    buffer = upload(np.arange(3, dtype=np.int32))
    sampler = cl.Sampler(context, False, cl.addressing_mode.NONE, cl.filter_mode.NEAREST)
    objects = context, queue, queue.device, program, program.mark, cl.enqueue_marker(queue), buffer
    for each in (*objects, queue.device.platform, sampler):
        twin = type(each).from_int_ptr(each.int_ptr)
        assert (twin, type(twin), hash(twin)) == (each, type(each), hash(each))
    assert sampler.reference_count == 2
    del twin
    assert sampler.reference_count == 1
    twin = cl.Buffer.from_int_ptr(buffer.int_ptr)
    buffer.release()
    assert download(twin).tolist() == [0, 1, 2]


def test_profiling():
    context, plain, program = shared()
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    out = upload(np.zeros(4, np.int32))
    event = program.mark(queue, (4,), (4,), out, np.int32(0))
    event.wait()
    assert 0 < event.profile.queued <= event.profile.start <= event.profile.end
    assert (event.command_type, event.command_queue) == (cl.command_type.NDRANGE_KERNEL, queue)
    unprofiled = cl.enqueue_marker(plain)
    unprofiled.wait()
    with pytest.raises(cl.RuntimeError) as caught:
        unprofiled.profile.end  # noqa: B018
    assert caught.value.code == cl.status_code.PROFILING_INFO_NOT_AVAILABLE


def test_a_user_event_holds_work_and_callbacks_back():
    _, queue, program = shared()
    out, heard = upload(np.zeros(4, np.int32)), queues.SimpleQueue()
    with closed_gate() as gate:
        event = program.mark(queue, (4,), (4,), out, np.int32(1), wait_for=iter([gate] * 20))
        # A callback may use the device, and wait for another callback.
        first = threading.Event()
        event.set_callback(COMPLETE, lambda status: heard.put((first.wait(10), status)))
        event.set_callback(COMPLETE, lambda _: (heard.put(download(out).tolist()), first.set()))
        assert event.command_execution_status > COMPLETE
        assert heard.empty()
    assert [heard.get(timeout=10), heard.get(timeout=10)] == [[5] * 4, (True, COMPLETE)]
    with pytest.raises(cl.LogicError, match="events"):
        cl.enqueue_barrier(queue, wait_for=[None])


def test_an_out_of_order_queue_blocks_for_the_copy_alone():
    context, plain, program = shared()
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue = cl.CommandQueue(context, properties=plain.device.queue_properties & unordered)
    held, free, host = upload(np.zeros(4, np.int32)), upload(np.int32([3])), np.zeros(1, np.int32)
    with closed_gate() as gate:
        event = program.mark(queue, (4,), (4,), held, np.int32(0), wait_for=[gate])
        # A GPU's driver may keep the order all the same.
        if queue.properties and plain.device.type & cl.device_type.CPU:
            cl.enqueue_copy(queue, host, free)
            assert (host[0], gate.command_execution_status > COMPLETE) == (3, True)
    cl.wait_for_events([event])
    assert download(held).tolist() == [4] * 4


def test_an_abandoned_user_event_hangs_nothing(run_python):
    script = """
        import os, sys
        import pyopencl as cl
        def abandon():
            context = cl.create_some_context(interactive=False)
            cl.enqueue_marker(cl.CommandQueue(context), wait_for=[cl.UserEvent(context)])
        abandon()
        sys.exit(7)
    """
    done = run_python(script)
    assert (done.returncode, done.stderr) == (7, "")


def test_a_queue_warns_after_its_block():
    with cl.CommandQueue(shared()[0]) as queue:
        event = cl.enqueue_marker(queue)
    assert event.command_execution_status == COMPLETE
    with pytest.warns(cl.CommandQueueUsedAfterExit):
        cl.enqueue_marker(queue)


def test_errors_carry_their_code_and_routine():
    with pytest.raises(cl._cl.LogicError) as caught:
        cl.Buffer(shared()[0], cl.mem_flags.READ_WRITE, 0)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.code, error.routine) == (cl.status_code.INVALID_BUFFER_SIZE, "create_buffer")
        assert str(error) == "create_buffer failed: INVALID_BUFFER_SIZE - the size is 0"


def test_programs_can_hang_their_own_attributes_on_objects():
    device = shared()[0].devices[0]
    context = cl.Context([device])
    queue, buffer = cl.CommandQueue(context), cl.Buffer(context, 0, 4)
    assert buffer.kind == "device"
    context.device, context.stream, context.handle, queue.priority = device, queue, "main", 1
    buffer.kind, buffer.address, buffer.free = "weights", 3, False
    assert (context.device, queue.priority, buffer.kind) == (device, 1, "weights")
    host = np.zeros(1, np.int32)
    cl.enqueue_copy(cl.CommandQueue(context), buffer, np.int32([5]))
    cl.enqueue_copy(queue, host, buffer)
    assert host[0] == 5
    buffer.release()


def test_handles_are_not_pickled():
    context, queue, program = shared()
    sampler = cl.Sampler(context, False, cl.addressing_mode.NONE, cl.filter_mode.NEAREST)
    for each in (queue.device, queue.device.platform, context, program, sampler):
        with pytest.raises(TypeError, match="cannot pickle"):
            pickle.dumps(each)


def test_objects_that_were_never_initialised_are_refused():
    queue = shared()[1]
    for attempt in (
        lambda: cl.Buffer(cl.Context.__new__(cl.Context), 0, 4),
        lambda: cl.CommandQueue.__new__(cl.CommandQueue).finish(),
        lambda: cl.Kernel.__new__(cl.Kernel)(queue, (1,), None),
        lambda: cl.enqueue_copy(queue, bytearray(4), cl.Buffer.__new__(cl.Buffer)),
        lambda: cl.enqueue_marker(queue, [cl.Event()]),
        lambda: cl.Event().wait(),
    ):
        with pytest.raises(cl.LogicError):
            attempt()


def test_an_old_platform_is_not_asked_for_functions_that_it_lacks():
    context = cl.Context(shared()[0].devices)
    queue, memory = cl.CommandQueue(context, properties=[]), cl.SVM(bytearray(4))
    context._version = (1, 2)
    for call in (
        lambda: cl.csvm_empty(context, 1, "i4"),
        lambda: memory.map_rw(queue),
        lambda: cl.enqueue_copy(queue, memory, bytes(4)),
        lambda: cl.enqueue_svm_memfill(queue, memory, bytes(1)),
        lambda: cl.Pipe(context, 0, 4, 4),
        lambda: cl.Sampler(context, []),
        lambda: cl.Program(context, b"\x03\x02\x23\x07"),
        lambda: cl.CommandQueue(context, properties=[cl.queue_properties.PROPERTIES, 0]),
    ):
        with pytest.raises(cl.LogicError, match="needs OpenCL 2"):
            call()


def test_transfers_are_timed(monkeypatch):
    monkeypatch.setattr(performance, "_LEAST_SECONDS", 0.001)
    context, queue, _ = shared()
    for way in (performance.HostToDeviceTransfer, performance.DeviceToHostTransfer):
        assert 1e4 < performance.transfer_bandwidth(queue, way, 1 << 16) < 1e13
    assert 1e-8 < performance.get_profiling_overhead(context)[1] < 1
