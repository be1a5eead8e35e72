// What the kernels over volumes share. A row of their result counts through (batch, depth, height, width).

// The voxel of a row as (x, y, z), and its batch as w.
INLINE int4 voxel_of(const Triple size, uint row) {
    const uint line = row / size.x, plane = line / size.y, batch = plane / size.z;
    return (int4)(row - line * size.x, line - plane * size.y, plane - batch * size.z, batch);
}

// Where a tap of an output's window lies along `axis`, which is x, y or z.
#define TAP(windows, output, tap, axis)                                                                                \
    (output.axis * windows.stride.axis + tap * windows.dilation.axis - windows.before.axis)

