"""What test_mpi.py runs on four ranks, against NumPy."""

import contextlib
import gc
import itertools
import os
import re
import signal
import threading
import time

import numpy as np
from mpi4py import MPI
from mpi_launch import serve

import wherry
from wherry import mpi

WORLD = MPI.COMM_WORLD
RANK, SIZE = WORLD.rank, WORLD.size
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE
IS_STAGED = "WHERRY_MPI_STAGED" in os.environ
comm = mpi.Communicator()
context = comm.context


def up(values):
    return wherry.asarray(values, context=context)


def assert_same(array, expected):
    """Without kernels, which would each take a compile."""
    found = array.get()
    assert found.dtype == expected.dtype
    assert np.array_equal(found, expected, equal_nan=expected.dtype.kind == "f"), (found, expected)


@contextlib.contextmanager
def refused(kind, pattern):
    try:
        yield
    except kind as error:
        message = str(error)
    else:
        message = "nothing was raised"
    assert re.search(pattern, message), message


@contextlib.contextmanager
def stalled(stream):
    gate = threading.Event()
    stream.call(lambda: gate.wait(20))
    try:
        yield
    finally:
        gate.set()


def meet():
    """A barrier that sleeps, and leaves the CPU to the ranks that are behind."""
    request = WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.002)


def grid(dims, periods):
    cart = WORLD.Create_cart(dims, periods)
    joined = mpi.Communicator(cart, context)
    cart.Free()
    return joined


def noise(seed, shape, dtype):
    dtype = np.dtype(dtype)
    count = int(np.prod(shape)) * dtype.itemsize
    return np.random.default_rng(seed).integers(1, 64, count, np.uint8).view(dtype).reshape(shape)


# ---- Devices ----


def case_devices_are_dealt_out_by_local_rank():
    assert mpi.find_device(WORLD, "cpu").id == f"cpu:{RANK % 3}"
    assert mpi.find_device(WORLD, "cpu:1").id == "cpu:1"
    with refused(wherry.NotFoundError, "no device cpu:7"):
        mpi.find_device(WORLD, "cpu:7" if RANK == 2 else "cpu")
    assert (comm.rank, comm.size) == (RANK, SIZE)
    assert comm.has_progress_thread == (MPI.Query_thread() == MPI.THREAD_MULTIPLE)
    if context.device.backend != "cuda" or IS_STAGED:
        assert comm.is_direct == (context.device.backend == "cpu" and not IS_STAGED)
    assert not mpi.Communicator(WORLD, context, staged=True).is_direct


def case_bad_communicators_are_refused():
    with refused(wherry.InvalidValueError, "MPI_COMM_NULL"):
        mpi.Communicator(MPI.COMM_NULL)
    with refused(wherry.ArgumentError, "mpi4py communicator"):
        mpi.Communicator("world")
    with refused(wherry.Error, "wherry.Context" if RANK == 1 else "on rank 1"):
        mpi.Communicator(WORLD, "cpu" if RANK == 1 else context)


# ---- Messages ----


def case_messages_go_round_a_ring():
    for count in 0, 1, 1000, 300_001:
        out = wherry.Array(count, np.int32, context=context)
        receive = comm.receive(out, PREVIOUS, 7)
        send = comm.send(up(noise(RANK, count, np.int32)), NEXT, 7)
        assert receive.finish() == receive.finish() == (PREVIOUS, 7, 4 * count)
        assert_same(out, noise(PREVIOUS, count, np.int32))
        while not send.test():
            time.sleep(0.001)


def case_a_send_takes_its_data_in_stream_order():
    stream = wherry.Stream(context)
    data, out = wherry.Buffer(64, context), up(np.zeros(64, np.uint8))
    with stalled(stream):
        stream.fill(data, np.uint8(1 + RANK), 64)
        send = comm.send(data, NEXT, stream=stream)
        stream.fill(data, np.uint8(99), 64)
        data.free()
        assert not send.test()
    comm.receive(out, PREVIOUS).finish()
    send.finish()
    assert_same(out, np.full(64, 1 + PREVIOUS, np.uint8))


def case_a_named_stream_waits_for_the_arrays_own():
    own, named = wherry.Stream(context), wherry.Stream(context)
    data, out = wherry.asarray(np.zeros(4, np.uint8), stream=own), up(np.zeros(4, np.uint8))
    with stalled(own):
        own.fill(data, np.uint8(1 + RANK), 4)
        send = comm.send(data, NEXT, stream=named)
        time.sleep(0.02)
    comm.receive(out, PREVIOUS).finish()
    send.finish()
    assert_same(out, np.full(4, 1 + PREVIOUS, np.uint8))
    with refused(ValueError, "different streams"):
        comm.all_reduce(data, out=out)
    with refused(TypeError, "wherry.mpi.Communicator"):
        mpi.Halo(WORLD, out)


def case_a_receive_waits_for_earlier_work_on_its_stream():
    stream = wherry.Stream(context)
    out, before = wherry.Buffer(64, context), wherry.Buffer(64, context)
    stream.fill(out, np.uint8(99), 64)
    send = comm.send(up(np.full(64, RANK, np.uint8)), NEXT)
    with stalled(stream):
        stream.copy(before, out, 64)
        comm.receive(out, PREVIOUS, stream=stream).finish()
    send.finish()
    assert set(wherry.download(before, np.uint8, stream=stream)) == {99}
    assert set(wherry.download(out, np.uint8, stream=stream)) == {PREVIOUS}


def case_messages_do_not_overtake_across_streams():
    slow, quick = wherry.Stream(context), wherry.Stream(context)
    data = [up(np.array([value])) for value in (1, 2)]
    outs = [up(np.array([0])) for _ in data]
    context.synchronize()
    with stalled(slow):
        sends = [
            comm.send(data[0], NEXT, 5, stream=slow),
            comm.send(data[1], NEXT, 6, stream=quick),
        ]
        quick.synchronize()
        assert not any(sends[1].test() for _ in range(5))
    assert [comm.receive(out, PREVIOUS).finish().tag for out in outs] == [5, 6]
    assert [out.item() for out in outs] == [1, 2]
    for send in sends:
        send.finish()


def case_wildcards_short_messages_and_no_rank():
    meet()
    out = up(np.zeros(8, np.int16))
    assert comm.receive(out, MPI.PROC_NULL).finish() == (MPI.PROC_NULL, MPI.ANY_TAG, 0)
    comm.send(out, MPI.PROC_NULL).finish()
    send = comm.send(up(np.full(3, 5, np.int16)), NEXT, 10 + RANK)
    assert comm.receive(out[2:]).finish() == (PREVIOUS, 10 + PREVIOUS, 6)
    send.finish()
    assert out.tolist() == [0, 0, 5, 5, 5, 0, 0, 0]
    meet()


def case_a_message_that_is_too_long_fails_its_receive():
    for count in 16, 100_000:
        out = up(np.zeros(count, np.uint8))
        send = comm.send(up(np.ones(count, np.uint8)), NEXT)
        with refused(wherry.RangeError, f"rank {PREVIOUS} with tag 0 is longer than the 8 bytes"):
            comm.receive(out[:8], PREVIOUS).finish()
        send.finish()
        assert not out.get().any()


def case_a_dropped_receive_leaves_the_message_for_the_next():
    lost, out = up(np.zeros(1)), up(np.zeros(1))
    comm.receive(lost, PREVIOUS, 3)
    gc.collect()
    meet()
    send = comm.send(up(np.ones(1)), NEXT, 3)
    comm.receive(out, PREVIOUS, 3).finish()
    send.finish()
    assert (lost.item(), out.item()) == (0, 1)


def case_a_dropped_all_reduce_leaves_its_array_to_later_work():
    data = up(np.ones(4, np.int32))
    if RANK == 0:
        comm.all_reduce(data)
        data.set(np.full(4, 7, np.int32))
    meet()
    if RANK != 0:
        comm.all_reduce(data).finish()
    comm.all_reduce(up(np.ones(1, np.int32))).finish()  # keeps the dropped one moving
    context.synchronize()
    assert data.tolist() == [7 if RANK == 0 else 4] * 4


def case_the_thread_makes_progress_unasked():
    """Rank 0 makes no call into the library until rank 1 has its data."""
    data = up(noise(RANK, 100_000, np.uint8))
    request = comm.send(data, 1) if RANK == 0 else comm.receive(data, 0) if RANK == 1 else None
    if RANK == 1 or (RANK == 0 and not comm.has_progress_thread):
        request.finish()
    meet()
    assert_same(data, noise(RANK if RANK > 1 else 0, 100_000, np.uint8))


def case_set_up_keeps_messages_moving():
    data = up(noise(RANK, 100_000, np.uint8))
    if RANK == 0:
        comm.send(data, 1)
    if RANK == 1:
        comm.receive(data, 0).finish()
    mpi.Communicator(WORLD, context)
    assert_same(data, noise(RANK if RANK > 1 else 0, 100_000, np.uint8))


def case_bad_messages_are_refused():
    data = up(np.zeros((4, 4)))
    elsewhere = wherry.Context("cpu:1" if context.device.id == "cpu:0" else "cpu:0")
    for kind, pattern, call in [
        (wherry.InvalidValueError, "no rank 4", lambda: comm.send(data, 4)),
        (wherry.InvalidValueError, "no rank", lambda: comm.send(data, MPI.ANY_SOURCE)),
        (wherry.InvalidValueError, "tag must be", lambda: comm.receive(data, 0, -9)),
        (wherry.RangeError, "rank cannot be", lambda: comm.send(data, 1 << 32)),
        (wherry.InvalidValueError, "contiguous", lambda: comm.send(data[:, 0], 0)),
        (wherry.ArgumentError, "host memory", lambda: comm.receive(np.zeros(4))),
        (wherry.InvalidValueError, "context", lambda: comm.receive(wherry.Buffer(8, elsewhere))),
        (wherry.InvalidValueError, "op must be", lambda: comm.all_reduce(data, "mean")),
        (wherry.ArgumentError, "take bool", lambda: comm.all_reduce(data, "any")),
        (wherry.ArgumentError, "float32", lambda: comm.all_reduce(data.view(np.float16))),
        (wherry.ArgumentError, "least", lambda: comm.all_reduce(data.view(np.complex64), "min")),
        (wherry.InvalidValueError, "shape", lambda: comm.all_reduce(data, out=data[0])),
        (wherry.InvalidValueError, "overlap", lambda: comm.all_reduce(data[:2], out=data[1:3])),
    ]:
        with refused(kind, pattern):
            call()
    stream = wherry.Stream(context)
    with stream.capture(), refused(wherry.StateError, "graph"):
        comm.send(data, 0, stream=stream)


def case_all_reduce_agrees_with_numpy():
    functions = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
    functions |= {"fmin": np.fmin, "fmax": np.fmax, "any": np.logical_or, "all": np.logical_and}
    pending = []
    for code, (op, function) in itertools.product("?bhilBHILfdFD", functions.items()):
        dtype, random = np.dtype(code), np.random.default_rng(1)
        if op in ("any", "all") and code != "?":
            continue
        if dtype.kind == "c" and op not in ("sum", "prod"):
            continue
        if dtype.kind in "iu":  # the whole range, so that sums wrap round
            values = random.integers(0, 256, (SIZE, 70 * dtype.itemsize), np.uint8).view(dtype)
        else:
            values = random.integers(-1, 2 if code == "?" else 9, (SIZE, 70)).astype(dtype)
        if dtype.kind == "f":
            values[range(SIZE), range(SIZE)] = np.nan
        if dtype.kind == "c":
            values += 1j * values[::-1]
        data = up(values[RANK])
        out = wherry.Array(70, dtype, context=context) if len(pending) % 2 else data
        request = comm.all_reduce(data, op, None if out is data else out)
        pending.append((request, out, function.reduce(values, dtype=dtype)))
    for request, out, expected in reversed(pending):
        request.finish()
        assert_same(out, expected)
    comm.all_reduce(up(np.zeros(0))).finish()


# ---- Halos ----


def with_ghosts(whole, block, widths, periods, corners):
    """A rank's field as it starts out, with ghosts of 0, and as an exchange should leave it."""
    padded = whole
    for axis, (ends, is_periodic) in enumerate(zip(widths, periods, strict=True)):
        pads = [ends if i == axis else (0, 0) for i in range(whole.ndim)]
        padded = np.pad(padded, pads, "wrap" if is_periodic else "constant")
    spans = list(zip(block, widths, strict=True))
    after = padded[tuple(slice(s.start, s.stop + sum(ends)) for s, ends in spans)].copy()
    ghost_axes = sum(
        np.ix_(*(np.pad(np.zeros(s.stop - s.start), ends, constant_values=1) for s, ends in spans))
    )
    before = after.copy()
    before[ghost_axes > 0] = 0
    if not corners:
        after[ghost_axes > 1] = 0
    return before, after


def check_grid(dims, periods, shape, widths, kinds=(("f4", ()),), both=(False, True)):
    joined = grid(dims, periods)
    block = joined.block(shape)
    for corners in both:
        halo = None
        for turn in range(2):
            wholes = [
                noise((turn, i), shape + components, dtype)
                for i, (dtype, components) in enumerate(kinds)
            ]
            pairs = [with_ghosts(whole, block, widths, periods, corners) for whole in wholes]
            fields = [up(before) for before, _ in pairs]
            halo = halo or mpi.Halo(joined, fields, widths, corners=corners)
            halo.start(fields if turn else None)
            while not (halo.test() if turn else halo.finish() is None):
                time.sleep(0.001)
            for field, (_, after) in zip(fields, pairs, strict=True):
                assert_same(field, after)


def case_halos_in_one_dimension():
    check_grid([4], [False], (10,), [(1, 1)])
    check_grid([4], [True], (10,), [(2, 0)])


def case_halos_in_two_dimensions():
    check_grid([2, 2], [True, False], (7, 9), [(1, 1), (2, 2)])
    check_grid([1, 4], [True, True], (3, 9), [(2, 1), (1, 2)])


def case_halos_in_three_dimensions():
    check_grid([2, 1, 2], [True, True, True], (5, 4, 7), [(1, 1)] * 3)
    check_grid([1, 2, 2], [False, False, True], (4, 5, 6), [(1, 2), (0, 1), (2, 0)])


def case_halos_wider_than_a_block_or_the_grid():
    check_grid([4, 1], [True, False], (6, 3), [(4, 13), (1, 1)])
    check_grid([4], [False], (3,), [(2, 2)], both=[False])  # One rank has no cells.


def case_fields_of_any_dtype_share_a_message():
    kinds = [("u1", ()), ("f8", (3,)), ("i2", ()), ("c16", ()), ("u1", (2, 3))]
    check_grid([2, 2], [True, True], (5, 7), [(1, 1), (1, 1)], kinds, both=[True])


def case_long_halos_go_in_pieces():
    check_grid([4, 1], [True, False], (4, 150_001), [(1, 1), (0, 0)], [("f8", ())], both=[False])


def case_strided_fields_and_uneven_blocks():
    joined, whole = grid([2, 2], [True, True]), noise(0, (9, 8), np.int32)
    block = ([slice(0, 2), slice(2, 9)][RANK // 2], [slice(0, 7), slice(7, 8)][RANK % 2])
    before, after = with_ghosts(whole, block, [(1, 1)] * 2, [True, True], True)
    storages = []
    for field in before, after:
        storages.append(np.full((2 * field.shape[1] + 3, field.shape[0] + 1), -1, np.int32))
        storages[-1][-2:1:-2, 1:] = field.T
    storage = up(storages[0])
    mpi.Halo(joined, storage[-2:1:-2, 1:].T, corners=True).start().finish()
    assert_same(storage, storages[1])


def case_fields_stay_usable_during_an_exchange():
    ring = grid([4], [True])
    fields = [up(np.array([0, 10 * i + RANK, 0], np.int32)) for i in (1, 2)]
    halos = [mpi.Halo(ring, field) for field in fields]
    first, second = halos[:: 1 if RANK % 2 else -1]
    with first.start(), second.start():
        assert fields[0].tolist() == [0, 10 + RANK, 0]
        fields[0].set(np.full(3, -1, np.int32))
    assert fields[0].tolist() == [10 + PREVIOUS, -1, 10 + NEXT]
    assert fields[1].tolist() == [20 + PREVIOUS, 20 + RANK, 20 + NEXT]


def case_a_dropped_halo_still_serves_its_neighbours():
    field = up(np.array([-1, RANK, -1]))
    halo = mpi.Halo(grid([4], [True]), field).start()
    if RANK == 0:
        del halo
    else:
        halo.finish()
    comm.all_reduce(up(np.zeros(1))).finish()
    assert field.tolist() == ([PREVIOUS, RANK, NEXT] if RANK else [-1, 0, -1])


def case_index_lists():
    owned, ghosts = 50, 30
    wanted = [np.random.default_rng(rank).integers(0, 3 * owned, ghosts) for rank in range(SIZE)]
    send = {rank: cells[cells // owned == RANK] % owned for rank, cells in enumerate(wanted)}
    receive = {rank: owned + np.flatnonzero(wanted[RANK] // owned == rank) for rank in range(3)}
    wholes = [noise(0, (SIZE * owned, 3), np.float32), noise(1, SIZE * owned, "u1,<i4")]
    mine = slice(RANK * owned, (RANK + 1) * owned)
    fields = [up(np.concatenate([w[mine], np.zeros_like(w[:ghosts])])) for w in wholes]
    mpi.Halo.indexed(comm, fields, send, receive).start().finish()
    for field, whole in zip(fields, wholes, strict=True):
        assert_same(field, np.concatenate([whole[mine], whole[wanted[RANK]]]))


def case_one_ranks_mistake_fails_the_set_up_on_all():
    joined, odd = grid([2, 2], [False, False]), RANK == 3

    def field(shape=(6, 6), dtype=np.float32):
        return wherry.Array(shape, dtype, context=context)

    for pattern, changes in [
        (r"rank 0 has .*\(float32\), but rank 3 has .*\(int32\)", {"fields": field(dtype="i4")}),
        (r"rank 3 has .*\(float32, float32\)", {"fields": [field(), field()]}),
        (r"rank 3 has .*\(float32\[2\]\)", {"fields": field((6, 6, 2))}),
        (
            "ranks 1 and 3 cover the same part of axis 1, but with 4 and 5",
            {"fields": field((6, 7))},
        ),
        (r"rank 3 has ghosts 1\+1 .* 2\+1", {"width": (1, (2, 1))}),
        ("rank 3 has .* with corners", {"corners": True}),
        ("cannot hold 4 ghosts below and 4 above", {"width": 4}),
        ("no ghosts", {"width": 0}),
        ("differ in shape", {"fields": [field(), field((6, 5))]}),
        ("not contiguous", {"fields": field((6, 6, 4))[:, :, ::2]}),
        ("has 1 axes", {"fields": field(6)}),
        ("host memory" if odd else "on rank 3", {"fields": np.zeros((6, 6))}),
    ]:
        with refused(wherry.LogicError, pattern):
            mpi.Halo(joined, **{"fields": field()} | (changes if odd else {}))
    with refused(wherry.InvalidValueError, "Cartesian"):
        mpi.Halo(comm, field())

    for pattern, send, receive in [
        ("rank 3 sends 2 cells to rank 0, which expects 0", {0: [1, 2]}, {}),
        ("rank 1 sends 0 cells to rank 3, which expects 1", {}, {1: [0]}),
        ("cell 6, to send to rank 0, is not among the fields' 6", {0: [6]}, {}),
        ("cell 1 is received twice", {}, {0: [1], 2: [1]}),
        ("no rank 9", {9: [0]}, {}),
        ("integers" if odd else "on rank 3", {0: [0.5]}, {}),
    ]:
        with refused(wherry.LogicError, pattern):
            mpi.Halo.indexed(comm, field(), send if odd else {}, receive if odd else {})

    halo = mpi.Halo(joined, field())
    with refused(wherry.StateError, "no exchange has been started"):
        halo.finish()
    with refused(wherry.InvalidValueError, "differs from the halo's own"):
        halo.start(field().T)
    with halo.start(up(np.zeros((6, 6), np.float32))), refused(wherry.StateError, "not been fin"):
        halo.start()


# ---- Ctrl-C ----


def case_ctrl_c_ends_a_wait_and_the_operation_goes_on():
    ring = mpi.Communicator(WORLD.Create_cart([SIZE], periods=[True]), context)
    field, total = up(np.float32([-1, RANK, -1])), up(np.int32([RANK]))
    halo = mpi.Halo(ring, field)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if RANK:
        WORLD.Barrier()
    operations = halo.start(), comm.all_reduce(total)
    if not RANK:
        for operation in operations:
            with refused(KeyboardInterrupt, "^$"):
                threading.Timer(0.03, os.kill, [os.getpid(), signal.SIGINT]).start()
                operation.finish()
        WORLD.Barrier()
    for operation in operations:
        operation.finish()
    assert_same(field, np.float32([PREVIOUS, RANK, NEXT]))
    assert_same(total, np.int32([sum(range(SIZE))]))


# ---- Long messages, which only a GPU's machine is sure to have the memory for ----


def long_messages():
    size, ends = (1 << 31) + 12345, np.arange(1, 200, dtype=np.uint8)
    if RANK < 2:
        data = wherry.zeros(size + 8, np.uint8, context=context)
    if RANK == 0:
        data[:199], data[size - 199 : size] = ends, ends
        comm.send(data[:size], 1).finish()
    if RANK == 1:
        assert comm.receive(data, 0).finish().nbytes == size
        assert_same(data[size - 199 : size], ends)
        assert data.sum().item() == 2 * ends.sum(dtype=int)
    values = np.arange((1 << 24) + 77, dtype=np.int32)
    data = up(values + RANK)
    comm.all_reduce(data).finish()
    assert_same(data, SIZE * values + sum(range(SIZE)))


# ---- The end. This one comes last. ----


def case_finalize_delivers_sends_and_cancels_receives():
    out = up(np.zeros(100_000, np.uint8))
    never = comm.receive(up(np.zeros(1)), NEXT, 99)
    if RANK == 0:
        comm.send(up(noise(0, 100_000, np.uint8)), 1)
    if RANK == 1:
        comm.receive(out, 0).finish()
    MPI.Finalize()
    assert_same(out, noise(0, 100_000, np.uint8) * (RANK == 1))
    with refused(wherry.StateError, "finalized before the message came"):
        never.finish()
    with refused(wherry.StateError, "MPI has been finalized"):
        comm.send(out, 0)


serve(globals())
