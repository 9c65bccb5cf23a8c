typedef struct {
    uint value;
    uchar tag[3];
} Packet;

// Counts the writes that found room.
kernel void produce(write_only pipe Packet out, global uint *count) {
    uint g = get_global_id(0);
    Packet packet = {g, {g, g >> 8, 7}};
    if (write_pipe(out, &packet) == 0)
        atomic_inc(count);
}

kernel void consume(read_only pipe Packet in, global uint *seen) {
    Packet packet;
    if (read_pipe(in, &packet) == 0 && packet.tag[0] == (uchar)packet.value && packet.tag[2] == 7)
        atomic_inc(&seen[packet.value]);
}

kernel void produce_in_groups(write_only pipe uint out) {
    reserve_id_t reservation = work_group_reserve_write_pipe(out, get_local_size(0));
    local uint values[64];
    values[get_local_id(0)] = get_global_id(0);
    if (is_valid_reserve_id(reservation)) {
        write_pipe(out, reservation, get_local_id(0), &values[get_local_id(0)]);
        work_group_commit_write_pipe(out, reservation);
    }
}

kernel void consume_in_sub_groups(read_only pipe uint in, global uint *out) {
    reserve_id_t reservation = sub_group_reserve_read_pipe(in, get_sub_group_size());
    read_pipe(in, reservation, get_sub_group_local_id(), &out[get_global_id(0)]);
    sub_group_commit_read_pipe(in, reservation);
}

kernel void refusals(write_only pipe uint out, global int *results) {
    uint value = 1, capacity = get_pipe_max_packets(out);
    results[0] = capacity;
    results[1] = is_valid_reserve_id(reserve_write_pipe(out, capacity + 1));
    results[2] = is_valid_reserve_id(CLK_NULL_RESERVE_ID);
    reserve_id_t all = reserve_write_pipe(out, capacity);
    results[3] = write_pipe(out, all, capacity - 1, &value);
    results[4] = write_pipe(out, all, capacity, &value);
    commit_write_pipe(out, all);
    results[5] = write_pipe(out, &value);
    results[6] = get_pipe_num_packets(out);
}
