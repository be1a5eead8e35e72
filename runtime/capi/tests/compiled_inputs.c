/* An input whose values are compiled in. */
#include "check.h"

/* An ONNX file. */
static const uint8_t SUM[] = {
    /* The IR version, the operator set, and the start of the graph. */
    8, 8, 66, 2, 16, 13, 58, 71,
    /* y = ReduceSum(x, axis) */
    10, 23, 10, 1, 'x', 10, 4, 'a', 'x', 'i', 's', 18, 1, 'y', 34, 9, 'R', 'e', 'd', 'u', 'c', 'e', 'S', 'u', 'm',
    /* The input x: float[2, 2]. */
    90, 19, 10, 1, 'x', 18, 14, 10, 12, 8, 1, 18, 8, 10, 2, 8, 2, 10, 2, 8, 2,
    /* The input axis: int64[1]. */
    90, 18, 10, 4, 'a', 'x', 'i', 's', 18, 10, 10, 8, 8, 7, 18, 4, 10, 2, 8, 1,
    /* The output y. */
    98, 3, 10, 1, 'y',
};

int main(void) {
    const int64_t rows = 0, columns = 1;
    const float x[4] = {1, 2, 3, 4}, expected[2] = {4, 6};
    BamakoOperand inputs[2] = {
        {.info = {.data_type = BAMAKO_DATA_TYPE_F32, .rank = 2, .shape = {2, 2}}},
        {.info = row(BAMAKO_DATA_TYPE_I64, 1), .data = &rows, .bytes = sizeof rows},
    };
    BamakoImportOptions options = {.struct_size = sizeof options, .inputs = inputs, .input_count = 2};
    BamakoModel *model;
    OK(bamako_model_parse(SUM, sizeof SUM, &options, &model));

    size_t count;
    const char *note;
    OK(bamako_model_note_count(model, &count));
    OK(bamako_model_note(model, 0, &note));
    REQUIRE(count == 1 && strstr(note, "`axis` are compiled in") != NULL);

    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_model_compile(model, queue, NULL, &network));
    EXPECT(INVALID_ARGUMENT, bamako_network_write_input(network, 1, &columns, sizeof columns));
    SAYS("input `axis` differs");

    float sums[2];
    OK(bamako_network_write_input(network, 0, x, sizeof x));
    OK(bamako_network_write_input(network, 1, &rows, sizeof rows));
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, sums, sizeof sums));
    SAME(sums, expected);

    bamako_network_destroy(network), bamako_model_destroy(model);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
