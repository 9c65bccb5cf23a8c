// The block reads and writes of cl_intel_subgroups, which see the rows of a 2D image as bytes. Pixels are at most
// four bytes wide.

HELPER int pixel_bytes(uint image) {
    bool is_single = ORDER_IS(R) | ORDER_IS(A) | ORDER_IS(INTENSITY) | ORDER_IS(LUMINANCE) | ORDER_IS(DEPTH);
    return channel_bits(image) / 8 * (is_single ? 1 : ORDER_IS(RG) ? 2 : 4);
}

HELPER uint stored_byte(uint image, int x, int y) {
    int within = x & (pixel_bytes(image) - 1), channel = within * 8 / channel_bits(image);
    int4 at = (int4)(x >> __pyro_findlsb_i32(pixel_bytes(image)), y, 0, 0);
    uint4 texel = fetch(image, SHAPE_PLANE, false, at, false);
    uint bits = channel == 0 ? texel.x : channel == 1 ? texel.y : channel == 2 ? texel.z : texel.w;
    return bits >> (within * 8 & (channel_bits(image) - 1)) & 0xff;
}

uint pyro_image_block_read_i32(uint image, int x, int y) {
    uint word = 0;
    for (int byte = 0; byte < 4; byte++) word |= stored_byte(image, x + byte, y) << byte * 8;
    return word;
}

void pyro_image_block_write_i32(uint image, int x, int y, uint word) {
    for (int byte = 0; byte < 4; byte += pixel_bytes(image)) {
        uint pixel = word >> byte * 8;
        uint4 stored = (uint4)pixel >> (uint4)(0, 1, 2, 3) * channel_bits(image) & channel_mask(image);
        int4 at = (int4)((x + byte) >> __pyro_findlsb_i32(pixel_bytes(image)), y, 0, 0);
        store(image, SHAPE_PLANE, false, at, stored);
    }
}
