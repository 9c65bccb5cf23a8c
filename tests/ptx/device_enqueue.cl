#define NO_WAIT CLK_ENQUEUE_FLAGS_NO_WAIT

// Each level halves its stretch, and a leaf adds to its own word.
void divide(global uint *out, uint first, uint count) {
    if (count == 1) {
        out[first] += first + 1;
        return;
    }
    enqueue_kernel(get_default_queue(), NO_WAIT, ndrange_1D(2), ^{
        divide(out, first + get_global_id(0) * count / 2, count / 2);
    });
}

// The second block waits for all descendants of the first, and for a user event that a third sets.
kernel void tree(global uint *out, uint count) {
    queue_t queue = get_default_queue();
    clk_event_t events[2], both, gate = create_user_event();
    events[0] = gate;
    enqueue_kernel(queue, NO_WAIT, ndrange_1D(1), 0, NULL, &events[1], ^{ divide(out, 0, count); });
    enqueue_marker(queue, 2, events, &both);
    enqueue_kernel(queue, NO_WAIT, ndrange_1D(count), 1, &both, NULL, ^{ out[get_global_id(0)] *= 3; });
    enqueue_kernel(queue, NO_WAIT, ndrange_1D(1), ^{
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    release_event(events[1]);
    release_event(both);
}

kernel void mirror(queue_t queue, global uint *out, global ulong *times) {
    uint4 scale = (uint4)(2, 3, 5, 7);
    uchar bias = 9;
    size_t offset[] = {8, 1}, size[] = {16, 2}, local_size[] = {8, 2};
    clk_event_t done;
    enqueue_kernel(queue, NO_WAIT, ndrange_2D(offset, size, local_size), 0, NULL, &done, ^(local void *first, local void *second) {
        local uint *x = first, *y = second;
        x[get_local_linear_id()] = get_global_id(0) * scale.y;
        y[get_local_linear_id()] = get_global_id(1) * 100 + bias;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_linear_id()] = x[15 - get_local_linear_id()] + y[15 - get_local_linear_id()];
    }, 64u, 64u);
    capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times);
    release_event(done);
}

// Enqueues until the queue is full.
kernel void refusals(global int *results) {
    queue_t queue = get_default_queue(), no_queue = CLK_NULL_QUEUE;
    clk_event_t none = CLK_NULL_EVENT;
    void (^count)(void) = ^{ atomic_inc(&results[0]); };
    results[1] = enqueue_kernel(no_queue, NO_WAIT, ndrange_1D(1), count);
    results[2] = enqueue_kernel(queue, NO_WAIT, ndrange_1D(1 << 20, get_kernel_work_group_size(count) + 1), count);
    results[3] = enqueue_kernel(queue, NO_WAIT, ndrange_1D(1), 1, &none, NULL, count);
    results[4] = enqueue_kernel(queue, NO_WAIT, ndrange_1D(1), ^(local void *unused){}, (uint)results[0]);
    while ((results[5] = enqueue_kernel(queue, NO_WAIT, ndrange_1D(1), count)) == CLK_SUCCESS)
        results[6]++;
}

// A status above CL_COMPLETE leaves the event unset.
kernel void gated(global uint *out, int status) {
    clk_event_t gate = create_user_event();
    enqueue_kernel(get_default_queue(), NO_WAIT, ndrange_1D(1), 1, &gate, NULL, ^{ *out = 1; });
    if (status <= CL_COMPLETE)
        set_user_event_status(gate, status);
    release_event(gate);
}

// A grandchild swaps the channels of a row.
void copy_later(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
    enqueue_kernel(get_default_queue(), NO_WAIT, ndrange_1D(get_image_width(to)), ^{
        int2 at = (int2)(get_global_id(0), 0);
        write_imagef(to, at, read_imagef(from, sampler, at + (int2)(1, 0)).wzyx);
    });
}

constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void images(int second, read_only image2d_t a, read_only image2d_t b, write_only image2d_t to) {
    enqueue_kernel(get_default_queue(), NO_WAIT, ndrange_1D(1), ^{
        if (second)
            copy_later(b, sampler, to);
        else
            copy_later(a, sampler, to);
    });
}

kernel void other_images(write_only image2d_t to, read_only image2d_t from) {
    copy_later(from, CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, to);
}

// Deeper than NVIDIA's GPUs allow, and with smaller groups at the far ends.
kernel void deep(global uint *out) {
    size_t sizes[] = {2, 3, 100}, group[] = {1, 2, 70};
    enqueue_kernel(get_default_queue(), NO_WAIT, ndrange_3D(sizes, group), ^{
        out[get_global_linear_id()] = get_local_id(1) | get_local_id(2) << 8 | get_local_size(1) << 16 | get_local_size(2) << 24;
    });
}
