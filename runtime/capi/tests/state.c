/* Bounded dimensions and state. The folder holds `append.onnx`, whose `y` is the negative of `present`, which is `past`
 * with `x` behind it. */
#include "check.h"

static void step(BamakoNetwork *network, const float *x, size_t length) {
    OK(bamako_network_set_input_shape(network, 0, &length, 1));
    OK(bamako_network_write_input(network, 0, x, length * sizeof *x));
    OK(bamako_network_run(network));
}

int main(int count, char **arguments) {
    REQUIRE(count == 4);
    char path[4096];
    snprintf(path, sizeof path, "%s/append.onnx", arguments[3]);
    const BamakoDimension bounds[] = {{"new", 2}, {"old", 4}};
    const BamakoStatePair pair = {"present", "past"};
    BamakoImportOptions options = {
        .struct_size = sizeof options, .bounds = bounds, .bound_count = 2, .state = &pair, .state_count = 1};
    BamakoModel *model;
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    BamakoStream *stream;
    OK(bamako_model_open(path, &options, &model));
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_model_compile(model, queue, NULL, &network));
    OK(bamako_stream_create(network, &stream));

    const float x[] = {1, 2, 3}, negatives[] = {-1, -2, -3}, restored[] = {-2, -3, -1};
    float values[3];
    size_t number;
    BamakoBoundedDimension dimension;
    BamakoTensorInfo info;
    BamakoPort port;
    step(network, x, 2);
    OK(bamako_network_swap_stream(network, stream));
    step(network, x, 1);
    OK(bamako_network_swap_stream(network, stream));
    step(network, x + 2, 1);
    OK(bamako_network_read_output(network, 0, values, sizeof values));
    SAME(values, negatives);
    OK(bamako_network_input_shape(network, 0, &info));
    REQUIRE(info.shape[0] == 1);
    OK(bamako_network_dimension_count(network, &number));
    OK(bamako_network_dimension(network, 1, &dimension));
    REQUIRE(number == 2 && !strcmp(dimension.name, "old") && dimension.bound == 4 && dimension.size == 3);

    OK(bamako_network_state_count(network, &number));
    REQUIRE(number == 1);
    OK(bamako_network_find_state(network, "past", &number));
    OK(bamako_network_state(network, number, &port));
    OK(bamako_network_state_shape(network, number, &info));
    REQUIRE(port.info.shape[0] == 6 && info.shape[0] == 3);
    OK(bamako_network_read_state(network, 0, values, sizeof values));
    SAME(values, x);

    OK(bamako_network_reset_state(network));
    OK(bamako_network_set_dimension(network, "old", 2));
    OK(bamako_network_write_state(network, 0, x + 1, 2 * sizeof *x));
    step(network, x, 1);
    OK(bamako_network_read_output(network, 0, values, sizeof values));
    SAME(values, restored);
    EXPECT(INVALID_ARGUMENT, bamako_network_set_dimension(network, "new", 3));
    SAYS("`new` is 3, above its bound of 2");

    bamako_network_destroy(network), bamako_stream_destroy(stream), bamako_model_destroy(model);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
