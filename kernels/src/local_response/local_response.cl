// Local response normalisation. A work-item computes one element; x counts along the normalised axis.

// Takes the tensor `input`.
kernel void local_response(PARAMETERS) {
    const LocalResponseShape response = SHAPE;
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
    const float factor = pow(response.bias + response.alpha * squares, -response.beta);
    store1(TAIL_ARGUMENTS, row, at, read_input(input, start + at * response.stride) * factor);
}
