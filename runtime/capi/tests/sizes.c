/* Dynamic dimensions that are fixed by name. */
#include "check.h"

/* An ONNX file. */
static const uint8_t NEGATE[] = {
    /* The IR version, the operator set, and the start of the graph. */
    8, 8, 66, 2, 16, 13, 58, 38,
    /* y = Neg(x) */
    10, 11, 10, 1, 'x', 18, 1, 'y', 34, 3, 'N', 'e', 'g',
    /* The input x: float[a b]. */
    90, 18, 10, 1, 'x', 18, 13, 10, 11, 8, 1, 18, 7, 10, 5, 18, 3, 'a', ' ', 'b',
    /* The output y. */
    98, 3, 10, 1, 'y',
};

static void negates_three(BamakoQueue *queue, const BamakoImportOptions *options) {
    const float x[3] = {1, 2, 3}, expected[3] = {-1, -2, -3};
    float y[3];
    BamakoModel *model;
    BamakoNetwork *network;
    OK(bamako_model_parse(NEGATE, sizeof NEGATE, options, &model));
    OK(bamako_model_compile(model, queue, NULL, &network));
    OK(bamako_network_write_input(network, 0, x, sizeof x));
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, y, sizeof y));
    SAME(y, expected);
    bamako_network_destroy(network), bamako_model_destroy(model);
}

int main(void) {
    BamakoContext *context;
    BamakoQueue *queue;
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));

    const size_t three = 3;
    const BamakoInputShape shape = {.input = "x", .extents = &three, .rank = 1};
    const BamakoImportOptions by_shape = {.struct_size = sizeof by_shape, .shapes = &shape, .shape_count = 1};
    negates_three(queue, &by_shape);

    BamakoDimension dimension = {.name = "a b", .extent = 3};
    const BamakoImportOptions by_name = {.struct_size = sizeof by_name, .dimensions = &dimension, .dimension_count = 1};
    negates_three(queue, &by_name);

    BamakoModel *model;
    dimension.name = "batch";
    EXPECT(INVALID_ARGUMENT, bamako_model_parse(NEGATE, sizeof NEGATE, &by_name, &model));
    SAYS("it has `a b`");
    dimension.name = NULL;
    EXPECT(INVALID_ARGUMENT, bamako_model_parse(NEGATE, sizeof NEGATE, &by_name, &model));

    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
