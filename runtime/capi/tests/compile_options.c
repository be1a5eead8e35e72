/* The compile options of today and of the first release. The folder has a model with one 3x3 convolution. */
#include "check.h"

static BamakoQueue *queue;
static BamakoModel *model;

static BamakoStatus compile(const BamakoCompileOptions *options) {
    BamakoNetwork *network;
    BamakoStatus status = bamako_model_compile(model, queue, options, &network);
    if (status == BAMAKO_STATUS_OK) bamako_network_destroy(network);
    return status;
}

int main(int count, char **arguments) {
    BamakoContext *context;
    char file[4096];
    REQUIRE(count == 4);
    snprintf(file, sizeof file, "%s/convolution.onnx", arguments[3]);
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_model_open(file, NULL, &model));

    /* The weights, the ports and their staging memory take 1.15 MB. Winograd's weights and scratch do not fit. */
    BamakoCompileOptions options = {.struct_size = sizeof options, .memory_budget = 1200000};
    EXPECT(OUT_OF_MEMORY, compile(&options));
    options.no_winograd = true;
    OK(compile(&options));
    options.weight_bits = 5;
    EXPECT(INVALID_ARGUMENT, compile(&options));
    options.weight_bits = 4;
    OK(compile(&options));
    options.reserved[sizeof options.reserved - 1] = 1;
    EXPECT(UNSUPPORTED, compile(&options));

    /* Behind a struct of the first release lies something else, which must not be read. */
    options.struct_size = offsetof(BamakoCompileOptions, no_winograd);
    EXPECT(OUT_OF_MEMORY, compile(&options));
    options.memory_budget = 0;
    OK(compile(&options));
    options.struct_size += 1;
    EXPECT(INVALID_ARGUMENT, compile(&options));
    options.struct_size = offsetof(BamakoCompileOptions, memory_budget);
    EXPECT(INVALID_ARGUMENT, compile(&options));
    bamako_model_destroy(model), bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
