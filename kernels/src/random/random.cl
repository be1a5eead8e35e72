// Random numbers. A work-item makes one block of Philox4x32-10, and from it four elements that are neighbours in
// row-major order. `mod.rs` says what the counter holds, and has the same arithmetic for the host.

INLINE uint4 philox(uint4 counter, uint2 key) {
    for (int round = 0; round < 10; ++round) {
        counter = (uint4)(mul_hi(counter.z, 0xcd9e8d57u) ^ counter.y ^ key.x, counter.z * 0xcd9e8d57u,
                          mul_hi(counter.x, 0xd2511f53u) ^ counter.w ^ key.y, counter.x * 0xd2511f53u);
        key += (uint2)(0x9e3779b9u, 0xbb67ae85u);
    }
    return counter;
}

// Takes the vector `turns`, and the per-run parameter `seed`.
kernel void draw(PARAMETERS) {
    const RandomShape random = SHAPE;
    const int block = get_global_id(0), first = block * 4;
    if (block >= random.blocks) {
        return;
    }
    uint4 counter = (uint4)((uint)block, random.stream, 0u, 0u);
    for (int i = 0; i < random.turn_count; ++i) {
        counter.w = counter.w * 0x9e3779b9u + counter.z;
        counter.z = (uint)read_turns(turns + turns_offset, i * random.turn_stride);
    }
    const uint4 bits = philox(counter, (uint2)(seed.low, seed.high));
    float4 unit = (convert_float4(bits >> (uint4)9) + 0.5f) * 0x1p-23f;
#if NORMAL
    // Oclgrind crashes on a vector that is joined from two.
    const float2 radius = sqrt(-2.0f * log((float2)(unit.x, unit.z)));
    const float2 angle = ((float2)(unit.y, unit.w) - 0.5f) * (2.0f * M_PI_F);
    const float2 across = radius * cos(angle), up = radius * sin(angle);
    unit = (float4)(across.x, across.y, up.x, up.y);
#endif
    const float4 values = unit * random.scale + random.offset;
    for (int lane = 0; lane < min(4, random.elements - first); ++lane) {
        const float value = lane == 0 ? values.x : lane == 1 ? values.y : lane == 2 ? values.z : values.w;
        store1(TAIL_ARGUMENTS, first + lane, 0, value);
    }
}
