// Device queues and their events, as src/abi/enqueue.rs lays them out. The host reads both between launches.

#define MAX_EVENTS 16384
#define NO_EVENT ULONG_MAX

typedef struct {
    global ulong *commands;
    // In words of 8 bytes: what fits, what has been asked for, and the end of the last command that fitted.
    uint room;
    atomic_uint asked, end;
} Queue;

typedef struct {
    atomic_uint references;
    atomic_int status;
    // Where the times are wanted.
    global ulong *capture;
    ulong times[2];
} Event;

typedef struct {
    atomic_uint cursor, count;
    ulong unused[3];
    // An event is its index here, plus one.
    Event table[MAX_EVENTS];
} Events;

typedef struct {
    uint dimensions;
    ulong offset[3], size[3], local_size[3];
} Range;

// The events that it waits for follow, and then the block's arguments.
typedef struct {
    uint words, block, parent, event;
    uint waits, dimensions;
    ulong offset[3], size[3], local_size[3];
} Command;

int pyro_event_is_valid(global Events *events, ulong event) {
    return event - 1 < MAX_EVENTS && atomic_load_explicit(&events->table[event - 1].references, RELAXED) != 0;
}

ulong pyro_event_create(global Events *events) {
    if (atomic_fetch_add_explicit(&events->count, 1, RELAXED) >= MAX_EVENTS) {
        atomic_fetch_sub_explicit(&events->count, 1, RELAXED);
        return NO_EVENT;
    }
    uint index;
    do
        index = atomic_fetch_add_explicit(&events->cursor, 1, RELAXED) % MAX_EVENTS;
    while (atomic_cmpxchg((volatile global uint *)&events->table[index].references, 0, 1) != 0);
    atomic_store_explicit(&events->table[index].status, CL_SUBMITTED, RELAXED);
    return index + 1;
}

void pyro_event_retain(global Events *events, ulong event) {
    if (pyro_event_is_valid(events, event))
        atomic_fetch_add_explicit(&events->table[event - 1].references, 1, RELAXED);
}

void pyro_event_release(global Events *events, ulong event) {
    if (!pyro_event_is_valid(events, event))
        return;
    // Whoever takes the entry next must find all our writes to it done.
    global atomic_uint *references = &events->table[event - 1].references;
    if (atomic_fetch_sub_explicit(references, 1, memory_order_release, memory_scope_device) == 1)
        atomic_fetch_sub_explicit(&events->count, 1, RELAXED);
}

void pyro_event_set_status(global Events *events, ulong event, int status) {
    if (pyro_event_is_valid(events, event))
        atomic_store_explicit(&events->table[event - 1].status, status, RELAXED);
}

void pyro_event_capture(global Events *events, ulong event, global ulong *times) {
    if (!pyro_event_is_valid(events, event))
        return;
    global Event *entry = &events->table[event - 1];
    int status = atomic_load_explicit(&entry->status, RELAXED);
    if (status == CL_QUEUED) {
        entry->capture = times;
    } else if (status == CL_COMPLETE) {
        times[0] = entry->times[0];
        times[1] = entry->times[1];
    }
}

// The work-items of a work-group, or 0 if the range leaves that open.
uint pyro_range_group_size(const private Range *range) {
    ulong items = 1;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++)
        items *= axis < range->dimensions ? min(range->local_size[axis], 1UL << 20) : 1;
    return min(items, (ulong)INT_MAX);
}

int pyro_range_is_valid(const private Range *range, uint largest_group, int is_uniform) {
    uint items = pyro_range_group_size(range);
    bool is_valid = range->dimensions - 1 < 3 && items <= largest_group;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        ulong size = range->size[axis], local_size = max(range->local_size[axis], 1UL);
        bool is_even = !is_uniform || items == 0 || size % local_size == 0;
        is_valid &= axis >= range->dimensions || (is_even && range->offset[axis] + size >= size);
    }
    return is_valid;
}

static int check_command(global Queue *queue, global Events *events, uint wait_count, const ulong *waits) {
    if (!queue)
        return CLK_INVALID_QUEUE;
    bool is_valid = (wait_count == 0) == !waits;
    for (uint index = 0; is_valid && index < wait_count; index++)
        is_valid = pyro_event_is_valid(events, waits[index]);
    return is_valid ? CLK_SUCCESS : CLK_INVALID_EVENT_WAIT_LIST;
}

// The index of the first of that many words, or a negative number. A queue that has refused some stays full until the
// host has emptied it, so its commands have no gaps between them.
static int take_words(global Queue *queue, ulong words) {
    if (words > queue->room || atomic_load_explicit(&queue->asked, RELAXED) > queue->room)
        return -1;
    uint start = atomic_fetch_add_explicit(&queue->asked, words, RELAXED);
    if (start + words > queue->room)
        return -1;
    atomic_fetch_max_explicit(&queue->end, start + words, RELAXED);
    return start;
}

// Adds a command, unless `refusal` is an error already. Gives the index of the word where the caller is to put the
// arguments, or an error.
int pyro_queue_add(global Queue *queue, global Events *events, uint parent, uint block, const private Range *range,
                   uint wait_count, const ulong *waits, ulong *returned, uint argument_words, int refusal) {
    int error = check_command(queue, events, wait_count, waits);
    if (error || refusal)
        return error ? error : refusal;
    ulong event = returned ? pyro_event_create(events) : 0;
    if (event == NO_EVENT)
        return CLK_EVENT_ALLOCATION_FAILURE;
    ulong head = sizeof(Command) / 8 + wait_count;
    int start = take_words(queue, head + argument_words);
    if (start < 0) {
        pyro_event_release(events, event);
        return CLK_DEVICE_QUEUE_FULL;
    }
    global Command *command = (global Command *)(queue->commands + start);
    command->words = head + argument_words;
    command->block = block;
    command->parent = parent;
    command->event = event;
    command->waits = wait_count;
    command->dimensions = range->dimensions;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        command->offset[axis] = range->offset[axis];
        command->size[axis] = range->size[axis];
        command->local_size[axis] = range->local_size[axis];
    }
    // The command holds a reference to each event that it names.
    for (uint index = 0; index < wait_count; index++) {
        ((global ulong *)(command + 1))[index] = waits[index];
        pyro_event_retain(events, waits[index]);
    }
    if (returned) {
        pyro_event_retain(events, event);
        pyro_event_set_status(events, event, CL_QUEUED);
        *returned = event;
    }
    return start + head;
}

global ulong *pyro_queue_word(global Queue *queue, uint index) { return queue->commands + index; }
