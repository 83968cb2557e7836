/* Cooperative groups: the block, its tiles of up to a warp, and groups of coalesced lanes. */
#ifndef WHI_CPU_INCLUDE_COOPERATIVE_GROUPS_H
#define WHI_CPU_INCLUDE_COOPERATIVE_GROUPS_H

extern "C++" {
namespace whi
{

inline unsigned block_threads()
{
    return blockDim.x * blockDim.y * blockDim.z;
}

inline unsigned rank_in_block()
{
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

inline unsigned own_lane()
{
    return rank_in_block() % warpSize;
}

/* By reference: only the lane that is read need have set its value, and clang takes passing an
 * uninitialised number as proof that the call is never reached. */
template <class Value> Value read_lane(unsigned lanes, const Value &value, unsigned lane)
{
    unsigned long long words[(sizeof value + 7) / 8] = {};
    __builtin_memcpy(words, (const void *)&value, sizeof value);
    for (unsigned long long &word : words)
        word = __shfl_sync(lanes, word, lane);
    Value result = value;
    __builtin_memcpy((void *)&result, words, sizeof value);
    return result;
}

} // namespace whi

namespace cooperative_groups
{

/* Any group within a block: the whole block, or some lanes of one warp. */
class thread_group
{
  public:
    explicit thread_group(unsigned members = 0) : lanes(members)
    {
    }
    void sync(WHI_PLACE) const
    {
        if (lanes)
            __syncwarp(lanes);
        else
            __syncthreads(WHI_SAME_PLACE);
    }
    unsigned thread_rank() const
    {
        return lanes ? __popc(lanes & ((1U << whi::own_lane()) - 1)) : whi::rank_in_block();
    }
    unsigned num_threads() const
    {
        return lanes ? __popc(lanes) : whi::block_threads();
    }
    unsigned size() const
    {
        return num_threads();
    }

    /* The lanes of this thread's part, when the group is cut into parts of `part_size` ranks. */
    unsigned whi_part(unsigned part_size) const
    {
        unsigned all = lanes ? lanes : ~0U >> (32 - min(size() - thread_rank() / 32 * 32, 32U));
        if (part_size == 0 || part_size > 32 || __popc(part_size) != 1)
            whi_fault("a tile's size must be a power of two, at most 32", nullptr, 0);
        unsigned first = thread_rank() % 32 / part_size * part_size;
        if (all == ~0U)
            return ~0U >> (32 - part_size) << first;
        unsigned part = 0;
        for (unsigned rank = 0; all && rank < first + part_size; rank++, all &= all - 1)
            part |= rank >= first ? all & -all : 0;
        return part;
    }

  protected:
    unsigned lanes;
};

class thread_block : public thread_group
{
  public:
    static void sync(WHI_PLACE)
    {
        __syncthreads(WHI_SAME_PLACE);
    }
    static unsigned thread_rank()
    {
        return whi::rank_in_block();
    }
    static unsigned num_threads()
    {
        return whi::block_threads();
    }
    static unsigned size()
    {
        return whi::block_threads();
    }
    static dim3 group_index()
    {
        return {blockIdx.x, blockIdx.y, blockIdx.z};
    }
    static dim3 thread_index()
    {
        return {threadIdx.x, threadIdx.y, threadIdx.z};
    }
    static dim3 dim_threads()
    {
        return {blockDim.x, blockDim.y, blockDim.z};
    }
    static dim3 group_dim()
    {
        return dim_threads();
    }
};

class grid_group
{
  public:
    template <bool Possible = false> void sync() const
    {
        static_assert(Possible, "grid-wide synchronisation cannot run on the cpu device");
    }
    static bool is_valid()
    {
        return false;
    }
    static dim3 block_index()
    {
        return thread_block::group_index();
    }
    static dim3 dim_blocks()
    {
        return {gridDim.x, gridDim.y, gridDim.z};
    }
    static dim3 group_dim()
    {
        return dim_blocks();
    }
    static unsigned long long num_blocks()
    {
        return 1ULL * gridDim.x * gridDim.y * gridDim.z;
    }
    static unsigned long long block_rank()
    {
        return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
    }
    static unsigned long long num_threads()
    {
        return num_blocks() * whi::block_threads();
    }
    static unsigned long long size()
    {
        return num_threads();
    }
    static unsigned long long thread_rank()
    {
        return block_rank() * whi::block_threads() + whi::rank_in_block();
    }
};

/* Some lanes of one warp. Ranks, and the bits of the masks returned, count the members only. */
class coalesced_group : public thread_group
{
  public:
    coalesced_group(unsigned members, unsigned part = 0, unsigned parts = 1)
        : thread_group(members), part_rank(part), part_count(parts)
    {
    }
    void sync(WHI_PLACE) const
    {
        __syncwarp(lanes);
    }
    unsigned meta_group_rank() const
    {
        return part_rank;
    }
    unsigned meta_group_size() const
    {
        return part_count;
    }
    int any(int predicate) const
    {
        return __any_sync(lanes, predicate);
    }
    int all(int predicate) const
    {
        return __all_sync(lanes, predicate);
    }
    unsigned ballot(int predicate) const
    {
        return ranks(__ballot_sync(lanes, predicate));
    }

    template <class Value> Value shfl(const Value &value, unsigned rank) const
    {
        return whi::read_lane(lanes, value, lane_of(rank % size()));
    }
    template <class Value> Value shfl_up(const Value &value, unsigned delta) const
    {
        return shfl_or_keep(value, thread_rank() - delta);
    }
    template <class Value> Value shfl_down(const Value &value, unsigned delta) const
    {
        return shfl_or_keep(value, thread_rank() + delta);
    }
    template <class Value> unsigned match_any(Value value) const
    {
        return ranks(whi_lanes_with(value));
    }
    template <class Value> unsigned match_all(Value value, int &all_match) const
    {
        return ranks(__match_all_sync(lanes, value, &all_match));
    }
    template <class Value> unsigned whi_lanes_with(Value value) const
    {
        return __match_any_sync(lanes, value);
    }

  protected:
    template <class Value> Value shfl_or_keep(const Value &value, unsigned rank) const
    {
        return shfl(value, rank < size() ? rank : thread_rank());
    }

  private:
    unsigned lane_of(unsigned rank) const
    {
        bool adjacent = ((lanes + (lanes & -lanes)) & lanes) == 0;
        return adjacent ? __ffs(lanes) - 1 + rank : __fns(lanes, 0, rank + 1);
    }
    unsigned ranks(unsigned chosen) const
    {
        unsigned result = 0;
        for (unsigned rest = lanes, rank = 0; rest; rest &= rest - 1, rank++)
            result |= (unsigned)((chosen & rest & -rest) != 0) << rank;
        return result;
    }

    unsigned part_rank, part_count;
};

template <class Parent> coalesced_group tiled_partition(const Parent &parent, unsigned size)
{
    unsigned lanes = parent.whi_part(size);
    return {lanes, parent.thread_rank() / size, (parent.size() + size - 1) / size};
}

template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group
{
    static_assert(Size <= 32, "a tile of more than one warp cannot run on the cpu device");

  public:
    explicit thread_block_tile(const coalesced_group &part) : coalesced_group(part)
    {
    }
    template <class Other>
    thread_block_tile(const thread_block_tile<Size, Other> &tile) : coalesced_group(tile)
    {
    }
    static unsigned thread_rank()
    {
        return whi::rank_in_block() % Size;
    }
    static constexpr unsigned num_threads()
    {
        return Size;
    }
    static constexpr unsigned size()
    {
        return Size;
    }

    template <class Value> Value shfl_xor(const Value &value, unsigned flipped) const
    {
        return shfl_or_keep(value, thread_rank() ^ flipped);
    }
};

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent &parent)
{
    return thread_block_tile<Size, Parent>(tiled_partition(parent, Size));
}

template <class Label> coalesced_group labeled_partition(const coalesced_group &parent, Label label)
{
    return parent.whi_lanes_with(label);
}

inline coalesced_group binary_partition(const coalesced_group &parent, bool label)
{
    return {parent.whi_lanes_with(label), label, 2};
}

inline coalesced_group coalesced_threads()
{
    return __activemask();
}

inline thread_block this_thread_block()
{
    return thread_block();
}

inline grid_group this_grid()
{
    return {};
}

inline thread_block_tile<1> this_thread()
{
    return thread_block_tile<1>(1U << whi::own_lane());
}

template <class Group> void sync(const Group &group WHI_AND_PLACE)
{
    group.sync(WHI_SAME_PLACE);
}

template <class Group> void synchronize(const Group &group WHI_AND_PLACE)
{
    group.sync(WHI_SAME_PLACE);
}

template <class Group> auto thread_rank(const Group &group)
{
    return group.thread_rank();
}

template <class Group> auto group_size(const Group &group)
{
    return group.size();
}

} // namespace cooperative_groups
}

#endif
