// Local response normalisation. A work-item computes one element; x counts along the normalised axis.

typedef struct {
    int rows, length, stride, before, after, bias, alpha, beta;
    Axes starts;
} LocalResponse;

kernel void local_response(Bytes input, uint input_offset, const LocalResponse shape, TAIL_PARAMETERS) {
    const LocalResponse response = SHAPE;
    const int at = get_global_id(0), row = get_global_id(1);
    if (at >= response.length || row >= response.rows) {
        return;
    }
    input += input_offset;
    const int start = locate(response.starts, row);
    float squares = 0;
    for (int i = max(at - response.before, 0); i <= at + min(response.after, response.length - 1 - at); ++i) {
        const float value = read_input(input, start + i * response.stride);
        squares += value * value;
    }
    const float factor = pow(as_float(response.bias) + as_float(response.alpha) * squares, -as_float(response.beta));
    store1(TAIL_ARGUMENTS, row, at, read_input(input, start + at * response.stride) * factor);
}
