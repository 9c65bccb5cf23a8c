// Pipes, as src/abi/pipe.rs lays them out. The kernels that use one pipe run one after the other, so nothing here
// waits for another work-item.

enum { READER, WRITER };

typedef struct {
    // The packets that each side may still reserve, and the position of its next one.
    atomic_int available[2];
    atomic_uint next[2];
    uint capacity, packet_bytes;
    // The ring's length, a power of two, less one.
    uint mask;
} Pipe;

#define PIPE_HEADER_BYTES 128
// A reservation has its first position in the low half, and one more than its length in the high half.
#define NO_RESERVATION ULONG_MAX
// All the work-items that a device runs at once can overdraw this many without wrapping the count.
#define LARGEST_OVERDRAFT 1024
#define RELAXED memory_order_relaxed, memory_scope_device

// Work-items that compete all get their turn at a subtraction, where all but one would fail to exchange.
static bool take_packets(global atomic_int *available, int count) {
    for (;;) {
        int seen = atomic_load_explicit(available, RELAXED);
        // Below zero, another work-item is about to give back what it overdrew.
        if (seen >= 0 && seen < count)
            return false;
        bool is_taken = false;
        if (seen >= 0 && count <= LARGEST_OVERDRAFT) {
            is_taken = atomic_fetch_sub_explicit(available, count, RELAXED) >= count;
            if (!is_taken)
                atomic_fetch_add_explicit(available, count, RELAXED);
        } else if (seen >= 0) {
            is_taken = atomic_cmpxchg((volatile global int *)available, seen, seen - count) == seen;
        }
        if (is_taken)
            return true;
    }
}

ulong pyro_pipe_reserve(global Pipe *ring, uint side, uint count, uint packet_bytes) {
    if (count > ring->capacity || packet_bytes > ring->packet_bytes || !take_packets(&ring->available[side], count))
        return NO_RESERVATION;
    return (ulong)(count + 1) << 32 | atomic_fetch_add_explicit(&ring->next[side], count, RELAXED);
}

static uint reserved_packets(ulong reservation) { return max((int)(reservation >> 32), 1) - 1; }

int pyro_pipe_is_reserved(ulong reservation) { return (int)(reservation >> 32) > 0; }

// Where a packet stands from the pipe's start, or 0 if the reservation does not hold it.
ulong pyro_pipe_packet(global Pipe *ring, ulong reservation, uint index, uint packet_bytes) {
    ulong position = ((uint)reservation + index) & ring->mask;
    return index < reserved_packets(reservation) ? PIPE_HEADER_BYTES + position * packet_bytes : 0;
}

void pyro_pipe_commit(global Pipe *ring, uint side, ulong reservation) {
    atomic_fetch_add_explicit(&ring->available[side == READER ? WRITER : READER], reserved_packets(reservation), RELAXED);
}

uint pyro_pipe_packets(global Pipe *ring) { return max(atomic_load_explicit(&ring->available[READER], RELAXED), 0); }

uint pyro_pipe_capacity(global Pipe *ring) { return ring->capacity; }
