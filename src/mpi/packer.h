/* Gathers cells of some fields into one buffer of messages, or scatters them from it. */
#ifndef WHI_MPI_PACKER_H
#define WHI_MPI_PACKER_H

#include "mpi/check.h"

/* Fields whose first `ndim` axes count the cells. */
typedef struct whi_fields {
    wh_array *const *arrays;
    size_t count;
    int ndim;
} whi_fields;

/* Refuses fields that a packer cannot take, or that differ in their number of cells. */
WH_MUST_USE wh_status whi_fields_check(const wh_mpi_comm *comm, whi_fields fields);

typedef struct whi_peer {
    int rank;
    uint64_t cell_count;  /* never 0 */
    uint64_t start, size; /* its message in the buffer, which whi_packer_create lays out */
} whi_peer;

/* The cells that go one way: for each peer in turn, their positions in C order. */
typedef struct whi_pattern {
    whi_peer *peers;
    size_t peer_count;
    int64_t *cells;
    uint64_t cell_count;
} whi_pattern;

/* Makes room for that many peers and cells, and leaves the counts at 0. */
WH_MUST_USE wh_status whi_pattern_reserve(whi_pattern *pattern, size_t peers, uint64_t cells);

/* Adds `count` cells for a rank, whose cells must all be added in a row. Returns their place. */
int64_t *whi_pattern_add(whi_pattern *pattern, int rank, uint64_t count);
void whi_pattern_clear(whi_pattern *pattern);

typedef struct whi_packer whi_packer;

/* Blocks. A message holds the peer's cells of one field after another. */
WH_MUST_USE wh_status whi_packer_create(wh_mpi_comm *comm, whi_fields fields, whi_pattern *pattern,
                                        whi_packer **packer);
void whi_packer_destroy(whi_packer *packer);

wh_buffer *whi_packer_messages(const whi_packer *packer);

/* The arrays are laid out like those that it was made for. */
WH_MUST_USE wh_status whi_packer_pack(const whi_packer *packer, wh_stream *stream,
                                      wh_array *const *arrays);
WH_MUST_USE wh_status whi_packer_unpack(const whi_packer *packer, wh_stream *stream,
                                        wh_array *const *arrays);

#endif
