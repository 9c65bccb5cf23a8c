// Stands for libcuda.so.1, with one device. It checks each call, and copies at once, but runs no kernel.
// A launch of 13 work-groups faults. MOCK_UUID is the device's, in hex, and MOCK_TRACE prints what is assembled and run.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { OUT_OF_MEMORY = 2, INVALID_PTX = 218, NOT_READY = 600, ILLEGAL_ADDRESS = 700 };
enum { PRIMARY = 0x77, RELAXED = 2, MEMORY_MIB = 2048, LOCAL_BYTES = 227 << 10 };

#define REQUIRE(condition) \
    if (!(condition)) fprintf(stderr, "%s: not %s\n", __func__, #condition), abort()
#define TRACE(...) \
    if (getenv("MOCK_TRACE")) fprintf(stderr, __VA_ARGS__)
#define ENTERED REQUIRE(depth > 0 && contexts[depth] == PRIMARY && capture_mode == RELAXED)
#define GIVE(result) return *out = (result), 0
#define NEW(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))

static __thread size_t contexts[8];
static __thread int depth, capture_mode;
static _Atomic int fault;

int cuInit(unsigned flags) { return flags; }
int cuDriverGetVersion(int *out) { GIVE(12040); }
int cuGetErrorName(int status, const char **out) { GIVE(status == ILLEGAL_ADDRESS ? "ILLEGAL_ADDRESS" : "OTHER"); }
int cuDeviceGetCount(int *out) { GIVE(getenv("CUDA_VISIBLE_DEVICES") == NULL); }
int cuDeviceGet(int *out, int number) { GIVE(number); }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "Mock GPU"), 0; }
int cuDeviceTotalMem_v2(size_t *out, int device) { GIVE((size_t)MEMORY_MIB << 20); }

int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
    const char *hex = getenv("MOCK_UUID") ?: "00112233445566778899aabbccddeeff";
    for (int i = 0; i < 16; i++) sscanf(hex + 2 * i, "%2hhx", &uuid[i]);
    return 0;
}

int cuDeviceGetAttribute(int *out, int attribute, int device) {
    static const int values[100] = {
        [1] = 1024, 1024, 1024, 64, INT32_MAX, 65535, 65535, 48 << 10, [10] = 32, [12] = 65536, 1980000, [16] = 4,
        [19] = 1, [26] = 16384, 32768, [29] = 2048, [32] = 1, 0x1b, 2, [38] = 50 << 20, 2048, 3, 1, [55] = 32768,
        [60] = 16384, [63] = 32768, [75] = 9, 0, [97] = LOCAL_BYTES,
    };
    GIVE(values[attribute]);
}

int cuDevicePrimaryCtxRetain(size_t *out, int device) { GIVE(PRIMARY); }
int cuCtxPushCurrent_v2(size_t context) { return contexts[++depth] = context, 0; }
int cuCtxPopCurrent_v2(size_t *out) { REQUIRE(depth > 0); GIVE(contexts[depth--]); }
int cuCtxGetCurrent(size_t *out) { GIVE(contexts[depth]); }
int cuCtxGetLimit(size_t *out, int limit) { ENTERED; GIVE(1024); }
int cuCtxSetLimit(int limit, size_t value) { ENTERED; return fault; }

int cuThreadExchangeStreamCaptureMode(int *out) {
    int before = capture_mode;
    capture_mode = *out;
    GIVE(before);
}

// As with the real driver, the host has nothing that it can access at the addresses of device memory.
static struct block { char *address, *bytes; size_t size; } blocks[1024];
static size_t allocated;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int add(struct block new) {
    pthread_mutex_lock(&lock);
    struct block *block = blocks;
    while (block->size) block++;
    *block = new;
    allocated += new.size;
    return pthread_mutex_unlock(&lock);
}

static int allocate(char **out, size_t size, int is_pinned) {
    ENTERED;
    if (fault || allocated + size > (size_t)MEMORY_MIB << 20) return fault ?: OUT_OF_MEMORY;
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *out = is_pinned ? bytes : mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return add((struct block){*out, bytes, size});
}

static struct block *block_of(char *address, size_t size) {
    pthread_mutex_lock(&lock);
    struct block *block = blocks;
    for (; address < block->address || address + size > block->address + block->size; block++) REQUIRE(block < blocks + 1023);
    pthread_mutex_unlock(&lock);
    return block;
}

static char *bytes_at(char *address, size_t size) {
    struct block *block = block_of(address, size);
    return block->bytes + (address - block->address);
}

static struct block forget(char *address, int is_pinned) {
    struct block *block = block_of(address, 1), freed = *block;
    ENTERED;
    REQUIRE(address == freed.address && is_pinned == (address == freed.bytes));
    pthread_mutex_lock(&lock);
    allocated -= freed.size;
    *block = (struct block){0};
    pthread_mutex_unlock(&lock);
    return freed;
}

static int release(char *address, int is_pinned) {
    struct block freed = forget(address, is_pinned);
    return munmap(address, freed.size) || (!is_pinned && munmap(freed.bytes, freed.size));
}

int cuMemGetInfo_v2(size_t *out, size_t *total) { GIVE((*total = (size_t)MEMORY_MIB << 20) - allocated); }
int cuMemAlloc_v2(char **out, size_t size) { return allocate(out, size, 0); }
int cuMemHostAlloc(char **out, size_t size, unsigned flags) { REQUIRE(flags == 3); return allocate(out, size, 1); }
int cuMemFree_v2(char *address) { return release(address, 0); }
int cuMemFreeHost(char *address) { return release(address, 1); }

enum { GRANULE = 2 << 20, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };
int cuMemAddressReserve(char **out, size_t size) { REQUIRE(size % GRANULE == 0); GIVE(mmap(NULL, size, PROT_NONE, PRIVATE, -1, 0)); }
int cuMemAddressFree(char *address, size_t size) { return munmap(address, size); }
int cuMemHostRegister_v2(char *address, size_t size, unsigned flags) { ENTERED; return fault ?: add((struct block){address, address, size}); }
int cuMemHostUnregister(char *address) { return forget(address, 1), 0; }
int cuMemHostGetDevicePointer_v2(char **out, char *address) { GIVE(bytes_at(address, 1)); }
int cuMemCreate(char **out, size_t size, const int *how) { REQUIRE(how[0] == 1 && how[2] == 1); GIVE(mmap(NULL, size, 3, PRIVATE, -1, 0)); }
int cuMemRelease(char *bytes) { return 0; }
int cuMemMap(char *address, size_t size, size_t offset, char *bytes) { TRACE("mapped: %zu\n", size); return add((struct block){address, bytes, size}); }
int cuMemSetAccess(char *address, size_t size, const int *how) { REQUIRE(bytes_at(address, size) != address && how[2] == 3); return 0; }
int cuMemUnmap(char *address, size_t size) { TRACE("unmapped: %zu\n", size); return munmap(forget(address, 0).bytes, size); }

struct description { size_t size[3]; int format; unsigned channels, flags; };
struct array { struct description is; size_t extent[3]; int objects; char *bytes; };
struct resource { int kind; struct array *array; };
struct sampling { int address_modes[3], is_linear; unsigned flags; };

int cuArray3DCreate_v2(struct array **out, const struct description *is) {
    ENTERED;
    int is_layered = is->flags & 1, wide = is->format == 3 || is->format == 0x20, narrow = is->format == 1 || is->format == 8;
    REQUIRE(is->size[0] && (is_layered ? is->size[2] : is->size[1] || !is->size[2]) && is->flags & 2);
    TRACE("array\n");
    size_t row = is->size[0] * is->channels * (wide ? 4 : narrow ? 1 : 2), rows = is->size[1] ?: 1, slices = is->size[2] ?: 1;
    GIVE(NEW(struct array, *is, {row, rows, slices}, 0, calloc(row * rows, slices)));
}

int cuArrayDestroy(struct array *array) { ENTERED; REQUIRE(array->objects == 0); return free(array->bytes), free(array), 0; }
int cuSurfObjectCreate(struct array **out, const struct resource *of) { ENTERED; of->array->objects++; GIVE(of->array); }
int cuSurfObjectDestroy(struct array *array) { ENTERED; return array->objects--, 0; }
int cuTexObjectDestroy(struct array *array) { return cuSurfObjectDestroy(array); }

int cuTexObjectCreate(struct array **out, const struct resource *of, const struct sampling *how, const void *view) {
    int repeats = how->address_modes[0] % 2 == 0, as_integers = how->flags & 1, is_normalised = how->flags & 2;
    REQUIRE(of->kind == 0 && !(how->is_linear && as_integers) && (is_normalised || !repeats));
    REQUIRE(of->array->is.size[1] || how->address_modes[1] == 1);
    TRACE("texture: addressing %d, linear %d, flags %u\n", how->address_modes[0], how->is_linear, how->flags);
    return cuSurfObjectCreate(out, of);
}

// A cubin is its PTX behind this mark.
static const char CUBIN[] = "cubin ";
struct module { int max_threads, local_bytes, waits; };

struct link { char *log, *cubin; };

int cuLinkCreate_v2(unsigned count, int *names, char **values, struct link **out) {
    ENTERED;
    REQUIRE(count == 2 && names[0] == 5 && names[1] == 6 && (size_t)values[1] > 100);
    GIVE(NEW(struct link, values[0]));
}

int cuLinkAddData_v2(struct link *link, int kind, char *ptx, size_t size, char *name, unsigned count, int *names, void **values) {
    REQUIRE(kind == 1 && size == strlen(ptx) + 1 && strstr(ptx, ".target sm_90"));
    if (strstr(ptx, "nonsense")) return strcpy(link->log, "unknown instruction"), INVALID_PTX;
    TRACE("assembled\n");
    return asprintf(&link->cubin, "%s%s", CUBIN, ptx) < 0;
}

int cuLinkComplete(struct link *link, char **out, size_t *size) { *size = strlen(link->cubin) + 1; GIVE(link->cubin); }
int cuLinkDestroy(struct link *link) { return free(link->cubin), free(link), 0; }

// Without a bound, a kernel takes the registers of 512 work-items.
int cuModuleLoadDataEx(struct module **out, const char *image, unsigned count, int *names, void **values) {
    ENTERED;
    if (strstr(image, "nonsense")) return strcpy(values[0], "unknown instruction"), INVALID_PTX;
    const char *bound = strstr(image, ".maxntid") ?: strstr(image, ".reqntid");
    int x = 512, y = 1, z = 1;
    if (bound) sscanf(bound, "%*s %d, %d, %d", &x, &y, &z);
    GIVE(NEW(struct module, x * y * z, 48 << 10, strstr(image, "griddepcontrol.wait;") != NULL));
}

int cuModuleUnload(struct module *module) { ENTERED; return module->max_threads = 0; }
int cuModuleGetFunction(struct module **out, struct module *module, const char *name) { GIVE(module); }
int cuFuncGetAttribute(int *out, int attribute, struct module *module) { GIVE(attribute == 0 ? module->max_threads : 0); }

int cuFuncSetAttribute(struct module *module, int attribute, int value) {
    REQUIRE(attribute == 8 && value <= LOCAL_BYTES);
    return module->local_bytes = value, 0;
}

struct side { size_t x, y, z, level; int kind; char *host, *device; struct array *array; void *reserved; size_t pitch, rows; };
struct box { struct side from, to; size_t width, height, depth; };
struct step { enum { LAUNCH, COPY, FILL } kind; char *to, *from; size_t size; uint32_t word; struct step *next; };
struct stream { struct step *captured, **end; };
struct event { int has_timing, queries; double milliseconds; };

static int run(struct step step, struct stream *stream) {
    ENTERED;
    if (stream->end) return *stream->end = NEW(struct step, 0), **stream->end = step, stream->end = &(*stream->end)->next, 0;
    if (fault) return 0;
    if (step.kind == LAUNCH && step.size == 13) fault = ILLEGAL_ADDRESS;
    if (step.kind == COPY) memmove(bytes_at(step.to, step.size), bytes_at(step.from, step.size), step.size);
    uint32_t *words = step.kind == FILL ? (uint32_t *)bytes_at(step.to, 4 * step.size) : NULL;
    for (size_t i = 0; words && i < step.size; i++) words[i] = step.word;
    return 0;
}

int cuLaunchKernel(struct module *module, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned slices, unsigned local_bytes, struct stream *stream, void **parameters, void **extra) {
    REQUIRE(x && y && z && (y | z) <= 65535 && parameters && !extra);
    REQUIRE((int)(width * height * slices) <= module->max_threads && (int)local_bytes <= module->local_bytes);
    TRACE("launch: %ux%ux%u of %ux%ux%u, %u bytes\n", x, y, z, width, height, slices, local_bytes);
    return run((struct step){LAUNCH, .size = x}, stream);
}

struct launch { unsigned groups[3], size[3], local_bytes; struct stream *stream; long *attribute; unsigned attributes; };

int cuLaunchKernelEx(const struct launch *how, struct module *module, void **parameters, void **extra) {
    REQUIRE(how->attributes == 1 && (int)how->attribute[0] == 6 && module->waits);
    const unsigned *groups = how->groups, *size = how->size;
    return cuLaunchKernel(module, groups[0], groups[1], groups[2], size[0], size[1], size[2], how->local_bytes, how->stream, parameters, extra);
}

int cuMemcpyAsync(char *to, char *from, size_t size, struct stream *stream) {
    TRACE("copy: %zu bytes\n", size);
    return run((struct step){COPY, to, from, size}, stream);
}

int cuMemsetD32Async(char *to, unsigned word, size_t count, struct stream *stream) {
    return run((struct step){FILL, to, NULL, count, word}, stream);
}

int cuStreamWriteValue32_v2(struct stream *stream, char *to, uint32_t word, unsigned flags) {
    return cuMemsetD32Async(to, word, 1, stream);
}

static char *row_of(const struct side *side, const struct box *box, size_t y, size_t z) {
    if (side->kind == 3) {
        const size_t *extent = side->array->extent;
        REQUIRE(side->x + box->width <= extent[0] && side->y + y < extent[1] && side->z + z < extent[2]);
        return side->array->bytes + ((side->z + z) * extent[1] + side->y + y) * extent[0] + side->x;
    }
    REQUIRE(side->pitch >= box->width && side->rows >= box->height);
    REQUIRE(side->kind == 4);
    return bytes_at(side->device + (z * side->rows + y) * side->pitch, box->width);
}

int cuMemcpy3DAsync_v2(const struct box *box, struct stream *stream) {
    ENTERED;
    for (size_t z = 0; z < box->depth; z++)
        for (size_t y = 0; y < box->height; y++) memcpy(row_of(&box->to, box, y, z), row_of(&box->from, box, y, z), box->width);
    return 0;
}

int cuStreamCreate(struct stream **out, unsigned flags) { ENTERED; REQUIRE(flags == 1); GIVE(NEW(struct stream, 0)); }
int cuStreamDestroy_v2(struct stream *stream) { REQUIRE(!stream->end); return free(stream), 0; }
int cuStreamSynchronize(struct stream *stream) { ENTERED; return fault; }
int cuStreamWaitEvent(struct stream *stream, struct event *event, unsigned flags) { REQUIRE(event->milliseconds); return 0; }
int cuStreamBeginCapture_v2(struct stream *stream, int mode) { return stream->end = &stream->captured, 0; }
int cuStreamEndCapture(struct stream *stream, struct step **out) { stream->end = NULL; GIVE(stream->captured); }
int cuGraphInstantiateWithFlags(struct step **out, struct step *graph, uint64_t flags) { GIVE(graph); }
int cuGraphDestroy(struct step *graph) { return 0; }
int cuGraphExecDestroy(struct step *graph) { ENTERED; return 0; }

int cuGraphLaunch(struct step *step, struct stream *stream) {
    TRACE("graph\n");
    for (; step; step = step->next) run(*step, stream);
    return 0;
}

int cuEventCreate(struct event **out, unsigned flags) { ENTERED; GIVE(NEW(struct event, !(flags & 2))); }
int cuEventDestroy_v2(struct event *event) { ENTERED; return free(event), 0; }
// An event is not ready when it is first asked about.
int cuEventQuery(struct event *event) { ENTERED; return fault ?: event->queries++ ? 0 : NOT_READY; }

int cuEventRecord(struct event *event, struct stream *stream) {
    struct timespec now;
    ENTERED;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *event = (struct event){event->has_timing, 0, now.tv_sec * 1e3 + now.tv_nsec * 1e-6};
    return 0;
}

int cuEventElapsedTime(float *out, struct event *start, struct event *end) {
    REQUIRE(start->has_timing && end->has_timing && start->milliseconds && end->milliseconds >= start->milliseconds);
    GIVE(end->milliseconds - start->milliseconds);
}

// Green contexts, in which all else behaves as in the primary one. Parts have an even number of multiprocessors.
typedef struct { char private[96]; unsigned count, rest[11]; } Part;
int cuDeviceGetDevResource(int device, Part *out, int kind) { GIVE((Part){.count = 4}); }
int cuDevSmResourceSplitByCount(Part *parts, unsigned *count, const Part *whole, Part *rest, unsigned flags, unsigned least) {
    least += least % 2;
    if (*count > whole->count / least) *count = whole->count / least;
    for (unsigned i = 0; i < *count; i++) parts[i] = (Part){.count = least};
    return 0;
}
int cuDevResourceGenerateDesc(size_t *out, Part *part, unsigned count) { GIVE(part->count); }
int cuGreenCtxCreate(size_t *out, size_t description, int device, unsigned flags) {
    REQUIRE(flags == 1);
    TRACE("part of %zu\n", description);
    GIVE(description);
}
int cuCtxFromGreenCtx(size_t *out, size_t green) { GIVE(PRIMARY); }
