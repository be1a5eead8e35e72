// Local response normalisation. A work-item computes one element; x counts along the normalised axis.

// Takes the tensor `input`.
KERNEL(local_response) {
    const LocalResponseShape response = SHAPE;
    const int at = GLOBAL_ID(0), row = GLOBAL_ID(1);
    if (at >= response.size || row >= response.rows) {
        return;
    }
    const int start = locate(response.starts, row);
    float squares = 0.0f;
    for (int i = max(at - response.before, 0); i <= at + min(response.after, response.size - 1 - at); ++i) {
        const float value = load_input(start + i * response.stride);
        squares += value * value;
    }
    const float factor = pow(response.bias + response.alpha * squares, -response.beta);
    STORE1(row, at, load_input(start + at * response.stride) * factor);
}
