// Reading and writing images, as the specification's "Image Addressing and Filtering" lays down.
//
// Vulkan converts between stored channels and floats, and filters where the mode says so. Signs, addressing, borders
// and channel orders are done here. Shapes are constants, and modes are specialisation constants, so nearly every
// branch folds away. Texels travel as their bits, whatever their class.

// As the compiler numbers them.
enum { SHAPE_BUFFER, SHAPE_LINE, SHAPE_LINE_ARRAY, SHAPE_PLANE, SHAPE_PLANE_ARRAY, SHAPE_VOLUME };
enum { CLASS_FLOAT, CLASS_SIGNED, CLASS_UNSIGNED };
enum { MODE_IN_BUFFER = 1 << 18, MODE_FILTERS = 1 << 19, MODE_DECODES_SRGB = 1 << 20, MODE_FETCHES_ANYWHERE = 1 << 21 };

uint __pyro_image_mode(uint image);
// The number of pixels or layers along each coordinate.
int __pyro_image_width(uint image);
int __pyro_image_height(uint image);
int __pyro_image_depth(uint image);
// The pixels from one row of a buffer to the next, and from one slice to the next.
int __pyro_image_pitch(uint image);
int __pyro_image_slice(uint image);

#define DECLARE_ROUTE(route)                                            \
    uint4 __pyro_image_fetch_##route(uint image, int x, int y, int z);  \
    void __pyro_image_write_##route(uint image, int x, int y, int z, uint4 texel);

DECLARE_ROUTE(texture_floats)
DECLARE_ROUTE(texture_bits)
DECLARE_ROUTE(texture_integers)
DECLARE_ROUTE(buffer_floats)
DECLARE_ROUTE(buffer_bits)
DECLARE_ROUTE(buffer_integers)

uint4 __pyro_image_filter_edge(uint image, float s, float t, float r);
uint4 __pyro_image_filter_border(uint image, float s, float t, float r);
uint4 __pyro_image_filter_repeat(uint image, float s, float t, float r);
uint4 __pyro_image_filter_mirror(uint image, float s, float t, float r);
uint4 __pyro_image_filter_pixels_edge(uint image, float u, float v, float w);
uint4 __pyro_image_filter_pixels_border(uint image, float u, float v, float w);

#define MODE __pyro_image_mode(image)
#define ORDER_IS(order) ((MODE & 0xff) == CLK_##order - CLK_R)
#define TYPE_IS(type) ((MODE >> 8 & 0xff) == CLK_##type - CLK_SNORM_INT8)
#define IS_FLOAT ((MODE >> 16 & 3) == CLASS_FLOAT)
#define IS_SIGNED ((MODE >> 16 & 3) == CLASS_SIGNED)
#define ADDRESSING_IS(addressing) ((sampler & 0xe) == CLK_ADDRESS_##addressing)

// What a coordinate of an image stands for.
enum { AXIS_ABSENT, AXIS_SPACE, AXIS_LAYER };

HELPER int y_axis(int shape) {
    return shape == SHAPE_LINE_ARRAY ? AXIS_LAYER : shape >= SHAPE_PLANE ? AXIS_SPACE : AXIS_ABSENT;
}

HELPER int z_axis(int shape) {
    return shape == SHAPE_PLANE_ARRAY ? AXIS_LAYER : shape == SHAPE_VOLUME ? AXIS_SPACE : AXIS_ABSENT;
}

HELPER int4 image_size(uint image, int shape) {
    int height = y_axis(shape) == AXIS_ABSENT ? 1 : __pyro_image_height(image);
    int depth = z_axis(shape) == AXIS_ABSENT ? 1 : __pyro_image_depth(image);
    return (int4)(__pyro_image_width(image), height, depth, 1);
}

HELPER bool is_in_buffer(uint image, int shape) { return shape == SHAPE_BUFFER || MODE & MODE_IN_BUFFER; }

HELPER int index_in_buffer(uint image, int shape, int x, int y, int z) {
    int index = y_axis(shape) == AXIS_ABSENT ? x : x + y * __pyro_image_pitch(image);
    return z_axis(shape) == AXIS_ABSENT ? index : index + z * __pyro_image_slice(image);
}

// Channels are stored in the order of their names, and Vulkan takes that to be red, green, blue and alpha.
HELPER uint4 from_stored_order(uint image, uint4 stored, uint one) {
    bool bgra = ORDER_IS(BGRA) | ORDER_IS(sBGRA), argb = ORDER_IS(ARGB), abgr = ORDER_IS(ABGR);
    bool grey = ORDER_IS(INTENSITY) | ORDER_IS(LUMINANCE);
    bool opaque = ORDER_IS(R) | ORDER_IS(RG) | ORDER_IS(LUMINANCE) | ORDER_IS(DEPTH);
    bool alpha_first = ORDER_IS(A) | ORDER_IS(INTENSITY) | argb | abgr;
    return (uint4)(bgra ? stored.z : argb ? stored.y : abgr ? stored.w : ORDER_IS(A) ? 0 : stored.x,
                   argb | abgr ? stored.z : grey ? stored.x : stored.y,
                   bgra | grey ? stored.x : argb ? stored.w : abgr ? stored.y : stored.z,
                   alpha_first ? stored.x : opaque ? one : stored.w);
}

HELPER uint4 to_stored_order(uint image, uint4 colour) {
    bool bgra = ORDER_IS(BGRA), argb = ORDER_IS(ARGB), abgr = ORDER_IS(ABGR);
    return (uint4)(bgra ? colour.z : ORDER_IS(A) | argb | abgr ? colour.w : colour.x,
                   argb ? colour.x : abgr ? colour.z : colour.y,
                   bgra ? colour.x : argb | abgr ? colour.y : colour.z,
                   argb ? colour.z : abgr ? colour.x : colour.w);
}

HELPER uint from_srgb(uint bits) {
    float encoded = as_float(bits);
    float curved = __pyro_exp2_f32(2.4f * __pyro_log2_f32((encoded - 1) * (1 / 1.055f) + 1));
    return as_uint(encoded <= 0.04045f ? encoded * (1 / 12.92f) : curved);
}

// OpenCL leaves open what a built-in of the wrong kind does. Programs count on getting the channels' bits.
#define BY_FORM(action, ...)                                 \
    (!is_float  ? __pyro_image_##action##_bits(__VA_ARGS__)   \
     : IS_FLOAT ? __pyro_image_##action##_floats(__VA_ARGS__) \
                : __pyro_image_##action##_integers(__VA_ARGS__))

HELPER int channel_bits(uint image) {
    if (TYPE_IS(SIGNED_INT32) | TYPE_IS(UNSIGNED_INT32) | TYPE_IS(FLOAT)) return 32;
    return TYPE_IS(SIGNED_INT8) | TYPE_IS(UNSIGNED_INT8) | TYPE_IS(SNORM_INT8) | TYPE_IS(UNORM_INT8) ? 8 : 16;
}

HELPER uint channel_mask(uint image) { return UINT_MAX >> (32 - channel_bits(image)); }

// The signedness is the image's, not the built-in's: early SPIR-V does not tell them apart.
HELPER bool has_sign(uint image) { return IS_SIGNED | TYPE_IS(SNORM_INT8) | TYPE_IS(SNORM_INT16); }

HELPER int nearest_within(int index, int size) { return __pyro_smin_i32(__pyro_smax_i32(index, 0), size - 1); }

HELPER int fetched_index(int axis, bool is_free, int index, int size) {
    return axis == AXIS_ABSENT ? 0 : axis == AXIS_SPACE & is_free ? index : nearest_within(index, size);
}

// A pixel in stored order. Beyond the image lies its edge, or else zero.
HELPER uint4 fetch(uint image, int shape, int is_float, int4 at, bool has_border) {
    int4 size = image_size(image, shape);
    bool is_free = has_border & (MODE & MODE_FETCHES_ANYWHERE) != 0;
    int x = fetched_index(AXIS_SPACE, is_free, at.x, size.x);
    int y = fetched_index(y_axis(shape), is_free, at.y, size.y);
    int z = fetched_index(z_axis(shape), is_free, at.z, size.z);
    uint4 stored = is_in_buffer(image, shape)
                       ? BY_FORM(fetch_buffer, image, index_in_buffer(image, shape, x, y, z), 0, 0)
                       : BY_FORM(fetch_texture, image, x, y, z);
    if (is_float && shape != SHAPE_BUFFER && MODE & MODE_DECODES_SRGB)
        stored.xyz = (uint3)(from_srgb(stored.x), from_srgb(stored.y), from_srgb(stored.z));
    bool is_beyond = (uint)at.x >= size.x | (y_axis(shape) == AXIS_SPACE & (uint)at.y >= size.y) |
                     (z_axis(shape) == AXIS_SPACE & (uint)at.z >= size.z);
    return has_border & is_beyond ? (uint4)0 : stored;
}

// Without addressing, what lies beyond is undefined. Programs do read there, and expect what other drivers give: zero.
uint4 pyro_image_read_i32(uint image, int shape, int is_float, uint sampler, int4 at) {
    uint4 stored = fetch(image, shape, is_float, at, ADDRESSING_IS(CLAMP) | ADDRESSING_IS(NONE));
    int unused = has_sign(image) & !(is_float && IS_FLOAT) ? 32 - channel_bits(image) : 0;
    stored = as_uint4(as_int4(stored << unused) >> unused);
    return from_stored_order(image, stored, is_float ? as_uint(1.0f) : 1);
}

// A coordinate in pixels.
HELPER float unnormalised(uint sampler, float s, int size) {
    if (ADDRESSING_IS(REPEAT)) s -= __pyro_floor_f32(s);
    if (ADDRESSING_IS(MIRRORED_REPEAT)) s = __pyro_fabs_f32(s - 2 * __pyro_roundeven_f32(0.5f * s));
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? s * size : s;
}

// Keeps the conversion to an integer defined. The bounds are beyond any image.
HELPER int whole(float rounded) { return __pyro_nmin_f32(__pyro_nmax_f32(rounded, -0x1p30f), 0x1p30f); }

HELPER int layer(float index) { return whole(__pyro_roundeven_f32(index)); }

// An index that is at most one period off.
HELPER int repeated(uint sampler, int index, int size) {
    if (!ADDRESSING_IS(REPEAT)) return index;
    return index < 0 ? index + size : index >= size ? index - size : index;
}

HELPER int nearest_index(uint sampler, int axis, float s, int size) {
    if (axis == AXIS_LAYER) return layer(s);
    return repeated(sampler, whole(__pyro_floor_f32(unnormalised(sampler, s, size))), size);
}

// The first of the two pixels that a linear filter blends, and the share of the second.
HELPER int first_blended(uint sampler, int axis, float s, int size, private float *share) {
    float centred = unnormalised(sampler, s, size) - 0.5f, first = __pyro_floor_f32(centred);
    *share = axis == AXIS_SPACE ? centred - first : 0;
    return axis == AXIS_SPACE ? whole(first) : layer(s);
}

HELPER uint4 filter_in_software(uint image, int shape, uint sampler, float4 at) {
    int4 size = image_size(image, shape);
    float a, b, c;
    int x = first_blended(sampler, AXIS_SPACE, at.x, size.x, &a);
    int y = first_blended(sampler, y_axis(shape), at.y, size.y, &b);
    int z = first_blended(sampler, z_axis(shape), at.z, size.z, &c);
    // A count that depends on the mode leaves unrolling to the Vulkan driver, which knows whether this code is needed.
    int corners = MODE & MODE_FILTERS ? 0 : z_axis(shape) == AXIS_SPACE ? 8 : y_axis(shape) == AXIS_SPACE ? 4 : 2;
    float4 sum = 0;
    for (int corner = 0; corner < corners; corner++) {
        int4 pixel = (int4)(repeated(sampler, x + (corner & 1), size.x),
                            y_axis(shape) == AXIS_SPACE ? repeated(sampler, y + (corner >> 1 & 1), size.y) : y,
                            z_axis(shape) == AXIS_SPACE ? repeated(sampler, z + (corner >> 2), size.z) : z, 0);
        float weight = (corner & 1 ? a : 1 - a) * (corner & 2 ? b : 1 - b) * (corner & 4 ? c : 1 - c);
        sum += weight * as_float4(fetch(image, shape, true, pixel, ADDRESSING_IS(CLAMP)));
    }
    return as_uint4(sum);
}

// Vulkan leaves the rounding of layers open.
HELPER float for_texture_unit(uint sampler, int axis, float s, int size) {
    if (axis == AXIS_LAYER) return __pyro_roundeven_f32(s);
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? s : s / size;
}

HELPER uint4 filter_in_hardware(uint image, int shape, uint sampler, float4 at) {
    // Vulkan allows coordinates in pixels only on these shapes.
    if ((shape == SHAPE_LINE || shape == SHAPE_PLANE) && !(sampler & CLK_NORMALIZED_COORDS_TRUE)) {
        return ADDRESSING_IS(CLAMP) ? __pyro_image_filter_pixels_border(image, at.x, at.y, 0)
                                    : __pyro_image_filter_pixels_edge(image, at.x, at.y, 0);
    }
    int4 size = image_size(image, shape);
    float s = for_texture_unit(sampler, AXIS_SPACE, at.x, size.x);
    float t = y_axis(shape) == AXIS_ABSENT ? 0 : for_texture_unit(sampler, y_axis(shape), at.y, size.y);
    float r = z_axis(shape) == AXIS_ABSENT ? 0 : for_texture_unit(sampler, z_axis(shape), at.z, size.z);
    if (ADDRESSING_IS(CLAMP)) return __pyro_image_filter_border(image, s, t, r);
    if (ADDRESSING_IS(REPEAT)) return __pyro_image_filter_repeat(image, s, t, r);
    if (ADDRESSING_IS(MIRRORED_REPEAT)) return __pyro_image_filter_mirror(image, s, t, r);
    return __pyro_image_filter_edge(image, s, t, r);
}

uint4 pyro_image_read_f32(uint image, int shape, int is_float, uint sampler, float4 at) {
    if (is_float && IS_FLOAT && sampler & CLK_FILTER_LINEAR) {
        uint4 stored = MODE & MODE_FILTERS ? filter_in_hardware(image, shape, sampler, at)
                                           : filter_in_software(image, shape, sampler, at);
        return from_stored_order(image, stored, as_uint(1.0f));
    }
    int4 size = image_size(image, shape);
    int4 pixel = (int4)(nearest_index(sampler, AXIS_SPACE, at.x, size.x),
                        nearest_index(sampler, y_axis(shape), at.y, size.y),
                        nearest_index(sampler, z_axis(shape), at.z, size.z), 0);
    return pyro_image_read_i32(image, shape, is_float, sampler, pixel);
}

// Vulkan leaves open what becomes of an integer that does not fit its channel.
HELPER uint saturated(uint image, uint value) {
    uint highest = channel_mask(image);
    int as_signed = __pyro_smax_i32(__pyro_smin_i32(value, highest >> 1), ~(highest >> 1));
    return has_sign(image) ? as_signed & highest : __pyro_umin_i32(value, highest);
}

// A write beyond the image is dropped, and one beyond an array's layers goes to the nearest.
HELPER void store(uint image, int shape, int is_float, int4 at, uint4 stored) {
    int4 size = image_size(image, shape);
    int y = y_axis(shape) == AXIS_LAYER ? nearest_within(at.y, size.y) : at.y;
    int z = z_axis(shape) == AXIS_LAYER ? nearest_within(at.z, size.z) : at.z;
    if ((uint)at.x >= size.x | (uint)y >= size.y | (uint)z >= size.z) return;
    if (is_in_buffer(image, shape))
        BY_FORM(write_buffer, image, index_in_buffer(image, shape, at.x, y, z), 0, 0, stored);
    else
        BY_FORM(write_texture, image, at.x, y, z, stored);
}

void pyro_image_write_i32(uint image, int shape, int is_float, int4 at, uint4 colour) {
    uint4 stored = to_stored_order(image, colour);
    if (!(is_float && IS_FLOAT)) {
        stored = (uint4)(saturated(image, stored.x), saturated(image, stored.y), saturated(image, stored.z),
                         saturated(image, stored.w));
    }
    store(image, shape, is_float, at, stored);
}

#include "image_blocks.cl"

#undef MODE
#undef ORDER_IS
#undef TYPE_IS
#undef IS_FLOAT
#undef IS_SIGNED
#undef ADDRESSING_IS
#undef BY_FORM
