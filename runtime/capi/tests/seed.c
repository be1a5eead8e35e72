/* The seed of random operators. */
#include "check.h"

/* An ONNX file. */
static const uint8_t NOISE[] = {
    /* The IR version, the operator set, and the start of the graph. */
    8, 8, 66, 2, 16, 13, 58, 39,
    /* y = RandomUniform(), with the attribute shape = [4]. */
    10, 32, 18, 1, 'y', 34, 13, 'R', 'a', 'n', 'd', 'o', 'm', 'U', 'n', 'i', 'f', 'o', 'r', 'm',
    42, 12, 10, 5, 's', 'h', 'a', 'p', 'e', 64, 4, 160, 1, 7,
    /* The output y. */
    98, 3, 10, 1, 'y',
};

static float first_value(BamakoNetwork *network, uint64_t seed) {
    float y[4];
    OK(bamako_network_set_seed(network, seed));
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, y, sizeof y));
    return y[0];
}

int main(void) {
    BamakoModel *model;
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    OK(bamako_model_parse(NOISE, sizeof NOISE, NULL, &model));
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_model_compile(model, queue, NULL, &network));

    /* Philox's first word for a counter and a key of zeros. */
    const float expected = ((0x6627e8d5 >> 9) + 0.5f) / (1 << 23);
    REQUIRE(first_value(network, 5) != expected);
    REQUIRE(first_value(network, 0) == expected);

    bamako_network_destroy(network), bamako_model_destroy(model);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
