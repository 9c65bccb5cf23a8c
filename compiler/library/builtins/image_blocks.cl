// The block reads and writes of cl_intel_subgroups, which see the rows of a 2D image as bytes. Vulkan always converts
// channels, so these undo its conversion. Pixels are at most four bytes wide.

HELPER int pixel_bytes(uint image) {
    bool is_single = ORDER_IS(R) | ORDER_IS(A) | ORDER_IS(INTENSITY) | ORDER_IS(LUMINANCE) | ORDER_IS(DEPTH);
    return channel_bits(image) / 8 * (is_single ? 1 : ORDER_IS(RG) ? 2 : 4);
}

// The stored number that stands for 1, or 0 if the channels are not normalised.
HELPER float normalised_one(uint image) {
    if (TYPE_IS(UNORM_INT8) | TYPE_IS(UNORM_INT16)) return channel_mask(image);
    return TYPE_IS(SNORM_INT8) | TYPE_IS(SNORM_INT16) ? channel_mask(image) >> 1 : 0;
}

HELPER float to_srgb(float linear) {
    return linear <= 0.0031308f ? 12.92f * linear : 1.055f * __pyro_exp2_f32(__pyro_log2_f32(linear) / 2.4f) - 0.055f;
}

HELPER uint stored_byte(uint image, int x, int y) {
    int within = x & (pixel_bytes(image) - 1), channel = within * 8 / channel_bits(image);
    int4 at = (int4)(x >> __pyro_findlsb_i32(pixel_bytes(image)), y, 0, 0);
    uint4 texel = fetch(image, SHAPE_PLANE, IS_FLOAT, at, false);
    uint bits = channel == 0 ? texel.x : channel == 1 ? texel.y : channel == 2 ? texel.z : texel.w;
    if ((ORDER_IS(sRGBA) | ORDER_IS(sBGRA)) & channel < 3) bits = as_uint(to_srgb(as_float(bits)));
    if (normalised_one(image) != 0) bits = (int)__pyro_roundeven_f32(as_float(bits) * normalised_one(image));
    if (TYPE_IS(HALF_FLOAT)) bits = pyro_store_half_f32(as_float(bits), TO_NEAREST_EVEN);
    return bits >> (within * 8 & (channel_bits(image) - 1)) & 0xff;
}

uint pyro_image_block_read_i32(uint image, int x, int y) {
    uint word = 0;
    for (int byte = 0; byte < 4; byte++) word |= stored_byte(image, x + byte, y) << byte * 8;
    return word;
}

// What Vulkan must be given to store these bits as this channel of a pixel.
HELPER uint converted_channel(uint image, uint pixel, int channel) {
    int unused = 32 - channel_bits(image);
    uint highest = pixel >> channel * channel_bits(image) << unused;
    bool has_sign = IS_SIGNED | TYPE_IS(SNORM_INT8) | TYPE_IS(SNORM_INT16);
    int number = has_sign ? (int)highest >> unused : highest >> unused;
    if (TYPE_IS(HALF_FLOAT)) return as_uint(pyro_load_half(number));
    return normalised_one(image) != 0 ? as_uint(number / normalised_one(image)) : number;
}

void pyro_image_block_write_i32(uint image, int x, int y, uint word) {
    for (int byte = 0; byte < 4; byte += pixel_bytes(image)) {
        uint pixel = word >> byte * 8;
        uint4 stored = (uint4)(converted_channel(image, pixel, 0), converted_channel(image, pixel, 1),
                               converted_channel(image, pixel, 2), converted_channel(image, pixel, 3));
        int4 at = (int4)((x + byte) >> __pyro_findlsb_i32(pixel_bytes(image)), y, 0, 0);
        store(image, SHAPE_PLANE, IS_FLOAT, at, stored);
    }
}
