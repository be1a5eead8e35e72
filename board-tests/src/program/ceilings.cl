// The most that a device can do: multiply-adds that wait for no memory, and a copy that does no arithmetic.

// 256 rounds of 2 multiply-adds on 16 lanes. Each work-item stores one element.
kernel void arithmetic(global float4 *data) {
    float16 x = get_global_id(0), y = data[0].x;
    _Pragma("unroll 16") for (int round = 0; round < 256; ++round) {
        x = mad(x, y, y);
        y = mad(y, x, x);
    }
    const float8 sum = y.lo + y.hi;
    data[get_global_id(0) + 1] = sum.lo + sum.hi;
}

// From the first half of the data to the second.
kernel void copy(global float4 *data) { data[get_global_size(0) + get_global_id(0)] = data[get_global_id(0)]; }
