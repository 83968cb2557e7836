#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <wherry/mpi.h>
#include <wherry/wherry.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, WH_OK)
#define REFUSED(call, status, words)                                                               \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_non_null(strstr(wh_error_message(), words));                                        \
    } while (0)

static wh_context *context;
static wh_stream *stream;
static wh_mpi_comm *comm; /* a ring of one rank */

static wh_buffer *filled(uint8_t byte, uint64_t size)
{
    wh_buffer *buffer = NULL;
    OK(wh_buffer_create(context, size, NULL, &buffer));
    OK(wh_fill(stream, wh_at(buffer, 0), &byte, 1, size));
    return buffer;
}

static void set_up_waits_for_mpi_and_refuses_bad_options(void **state)
{
    (void)state;
    OK(wh_context_open(NULL, &context));
    stream = wh_context_stream(context);
    REFUSED(wh_mpi_comm_create(MPI_COMM_WORLD, context, NULL, &comm), WH_ERROR_STATE, "MPI_Init");
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){1}, (int[]){true}, false, &ring);
    REFUSED(wh_mpi_comm_create(ring, context, WH_OPTIONS(wh_mpi_comm_options, .flags = 8), &comm),
            WH_ERROR_VALUE, "flags");
    assert_null(comm);
    OK(wh_mpi_comm_create(ring, context, WH_OPTIONS(wh_mpi_comm_options, .flags = WH_MPI_STAGED),
                          &comm));
    MPI_Comm_free(&ring);
}

static void a_bad_destination_is_refused_before_it_takes_a_message(void **state)
{
    (void)state;
    wh_buffer *from = filled(7, 8), *to = filled(0, 16);
    uint64_t address = 0;
    OK(wh_buffer_address(to, WH_EXPOSURE_ADDRESS, &address));
    OK(wh_mpi_send(comm, stream, wh_at(from, 0), 8, 0, 0, NULL));
    REFUSED(wh_mpi_send(comm, stream, wh_at(from, 1), 8, 0, 0, NULL), WH_ERROR_VALUE, "source");
    wh_mpi_request *request = NULL;
    REFUSED(wh_mpi_receive(comm, stream, wh_at(to, 9), 8, 0, 0, &request), WH_ERROR_VALUE, "past");
    REFUSED(wh_mpi_receive(comm, stream, wh_address(address + 9), 8, 0, 0, &request),
            WH_ERROR_VALUE, "past");
    REFUSED(wh_mpi_receive(comm, stream, wh_address(0), 8, 0, 0, &request), WH_ERROR_VALUE, "NULL");
    REFUSED(wh_mpi_receive(comm, NULL, wh_at(to, 0), 8, 0, 0, &request), WH_ERROR_VALUE, "stream");
    REFUSED(wh_mpi_all_reduce(comm, stream, wh_at(to, 0), wh_at(to, 0), UINT64_MAX / 2, WH_INT32,
                              WH_REDUCE_SUM, &request),
            WH_ERROR_VALUE, "do not fit");
    REFUSED(wh_mpi_all_reduce(comm, stream, wh_at(to, 0), wh_at(to, 0), 1ULL << 56, WH_INT32,
                              WH_REDUCE_SUM, &request),
            WH_ERROR_VALUE, "past");
    REFUSED(wh_mpi_all_reduce(comm, stream, wh_at(to, 0), wh_at(to, 0), 1, WH_INT32, WH_REDUCE_MEAN,
                              &request),
            WH_ERROR_VALUE, "reduction");
    assert_null(request);

    OK(wh_mpi_receive(comm, stream, wh_address(address + 8), 8, 0, 0, &request));
    OK(wh_mpi_request_finish(request, NULL));
    uint8_t bytes[2];
    OK(wh_download(stream, bytes, wh_at(to, 7), sizeof bytes));
    assert_memory_equal(bytes, "\0\7", sizeof bytes);
    wh_mpi_request_release(request);
    wh_buffer_release(from);
    wh_buffer_release(to);
}

/* The cpu device never touches most of this memory. */
static void a_receive_of_over_2_gib_takes_a_short_message(void **state)
{
    (void)state;
    uint64_t room = (1ULL << 31) + 5;
    wh_buffer *from = filled(7, 3), *to = NULL;
    OK(wh_buffer_create(context, room, NULL, &to));
    wh_mpi_request *request = NULL;
    wh_mpi_envelope envelope = {0};
    OK(wh_mpi_receive(comm, stream, wh_at(to, 0), room, 0, 0, &request));
    bool done = true;
    OK(wh_mpi_request_finish_within(request, 1, &done));
    assert_false(done);
    OK(wh_mpi_send(comm, stream, wh_at(from, 0), 3, 0, 0, NULL));
    OK(wh_mpi_request_finish(request, &envelope));
    assert_int_equal(envelope.size, 3);
    uint8_t bytes[3];
    OK(wh_download(stream, bytes, wh_at(to, 0), sizeof bytes));
    assert_memory_equal(bytes, "\7\7\7", sizeof bytes);
    wh_mpi_request_release(request);
    wh_buffer_release(from);
    wh_buffer_release(to);
}

enum { THREADS = 4, TURNS = 50 };

/* Passes a counter to itself under a tag of its own. Returns NULL if anything is wrong. */
static void *echo(void *own_tag)
{
    int tag = *(int *)own_tag;
    wh_stream *own = NULL;
    wh_buffer *pair = NULL;
    bool right =
        !wh_stream_create(context, NULL, &own) && !wh_buffer_create(context, 8, NULL, &pair);
    for (int sent = tag * TURNS, received = -1; right && sent < (tag + 1) * TURNS; sent++) {
        wh_mpi_request *request = NULL;
        right = !wh_mpi_receive(comm, own, wh_at(pair, 4), 4, 0, tag, &request) &&
                !wh_fill(own, wh_at(pair, 0), &sent, 4, 1) &&
                !wh_mpi_send(comm, own, wh_at(pair, 0), 4, 0, tag, NULL) &&
                !wh_mpi_request_finish(request, NULL) &&
                !wh_download(own, &received, wh_at(pair, 4), 4) && received == sent;
        wh_mpi_request_release(request);
    }
    wh_buffer_release(pair);
    wh_stream_release(own);
    return right ? own_tag : NULL;
}

static void threads_share_a_communicator(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    int tags[THREADS] = {0, 1, 2, 3};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, echo, &tags[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

static void a_halo_outlives_its_parents_and_mpi(void **state)
{
    (void)state;
    wh_layout layout = WH_LAYOUT(WH_INT16, 5);
    int16_t cells[] = {0, 1, 2, 3, 0};
    wh_array *field = NULL;
    wh_mpi_halo *halo = NULL;
    OK(wh_array_create(context, layout, NULL, &field));
    OK(wh_array_set(stream, field, cells, layout, WH_COPY_QUEUED));
    REFUSED(wh_mpi_halo_create(comm, &field, 1, WH_OPTIONS(wh_mpi_halo_options, .below = {1, 1}),
                               &halo),
            WH_ERROR_VALUE, "axis 1 has ghosts");
    REFUSED(wh_mpi_halo_create_indexed(comm, &field, 1, (wh_mpi_neighbour[]){{0}, {0}}, 2, &halo),
            WH_ERROR_VALUE, "twice");
    OK(wh_mpi_halo_create(comm, &field, 1,
                          WH_OPTIONS(wh_mpi_halo_options, .below = {1}, .above = {1}), &halo));
    wh_mpi_comm_release(comm);
    wh_context_release(context);
    OK(wh_mpi_halo_start(halo, stream, NULL));
    MPI_Finalize();
    OK(wh_mpi_halo_finish(halo));
    OK(wh_array_get(stream, cells, layout, field, WH_COPY_BLOCKING));
    assert_memory_equal(cells, ((int16_t[]){3, 1, 2, 3, 1}), sizeof cells);
    REFUSED(wh_mpi_halo_start(halo, stream, NULL), WH_ERROR_STATE, "finalized");
    wh_array_release(field);
    wh_mpi_halo_release(halo);
}

/* MPI starts in the first of these and ends in the last. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_up_waits_for_mpi_and_refuses_bad_options),
        cmocka_unit_test(a_bad_destination_is_refused_before_it_takes_a_message),
        cmocka_unit_test(a_receive_of_over_2_gib_takes_a_short_message),
        cmocka_unit_test(threads_share_a_communicator),
        cmocka_unit_test(a_halo_outlives_its_parents_and_mpi)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
