/* Prints the best class that a TFLite or ONNX model, or a plan, finds in one input. This is both C99 and C++.
 * usage: classify MODEL INPUT      where INPUT holds the raw values of the model's first input
 * Define PLANS_ONLY to link with the plan-only library.
 */
#include <bamako.h>
#include <stdio.h>
#include <stdlib.h>

static void check(BamakoStatus status) {
    if (status != BAMAKO_STATUS_OK) {
        fprintf(stderr, "error: %s\n", bamako_last_error());
        exit(1);
    }
}

static BamakoNetwork *load(const BamakoQueue *queue, const char *file) {
    BamakoNetwork *network = NULL;
#ifndef PLANS_ONLY
    const char *suffix = strrchr(file, '.');
    if (!suffix || strcmp(suffix, ".plan") != 0) {
        BamakoModel *model;
        check(bamako_model_open(file, NULL, &model));
        check(bamako_model_compile(model, queue, NULL, &network));
        bamako_model_destroy(model);
        return network;
    }
#endif
    check(bamako_network_load_file(queue, file, NULL, &network));
    return network;
}

static float score(const BamakoTensorInfo *info, const void *values, size_t index) {
    switch (info->data_type) {
    case BAMAKO_DATA_TYPE_F32: return ((const float *)values)[index];
    case BAMAKO_DATA_TYPE_U8: return info->scale * (float)(((const uint8_t *)values)[index] - info->zero_point);
    case BAMAKO_DATA_TYPE_I8: return info->scale * (float)(((const int8_t *)values)[index] - info->zero_point);
    default: fprintf(stderr, "error: the output holds neither floats nor bytes\n"), exit(1);
    }
}

int main(int count, char **arguments) {
    if (count != 3) {
        fprintf(stderr, "usage: classify MODEL INPUT\n");
        return 2;
    }
    BamakoContext *context;
    BamakoQueue *queue;
    check(bamako_context_create(NULL, &context));
    check(bamako_queue_create(context, NULL, &queue));
    BamakoNetwork *network = load(queue, arguments[1]);

    BamakoPort input, output;
    check(bamako_network_input(network, 0, &input));
    check(bamako_network_output(network, 0, &output));
    void *pixels = malloc(input.bytes), *scores = malloc(output.bytes);
    FILE *file = fopen(arguments[2], "rb");
    if (!pixels || !scores || !file || fread(pixels, 1, input.bytes, file) != input.bytes || fgetc(file) != EOF) {
        fprintf(stderr, "error: %s must hold the %zu bytes of `%s`\n", arguments[2], input.bytes, input.name);
        exit(1);
    }
    fclose(file);

    check(bamako_network_write_input(network, 0, pixels, input.bytes));
    check(bamako_network_run(network));
    check(bamako_network_read_output(network, 0, scores, output.bytes));

    size_t best = 0, classes = output.bytes / (output.info.data_type == BAMAKO_DATA_TYPE_F32 ? sizeof(float) : 1);
    for (size_t index = 1; index < classes; index++) {
        if (score(&output.info, scores, index) > score(&output.info, scores, best)) best = index;
    }
    const char *device;
    check(bamako_context_device_name(context, &device));
    printf("class %zu, score %.3f, on %s\n", best, score(&output.info, scores, best), device);

    free(pixels);
    free(scores);
    bamako_network_destroy(network);
    bamako_queue_destroy(queue);
    bamako_context_destroy(context);
    return 0;
}
