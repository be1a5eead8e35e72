/* What only Arm's driver offers. It needs the fake one, for which any file is a dma-buf. */
#include "check.h"

int main(int count, char **arguments) {
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoQueueOptions options = {.struct_size = sizeof options, .priority = BAMAKO_PRIORITY_HIGH};
    uint32_t priority;
    REQUIRE(count == 4);
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, &options, &queue));
    OK(bamako_queue_priority(queue, &priority));
    REQUIRE(priority == BAMAKO_PRIORITY_HIGH);

    BamakoNetwork *network;
    BamakoTensor *frame;
    BamakoPort input;
    float edges[4];
    FILE *camera = tmpfile();
    REQUIRE(camera && ftruncate(fileno(camera), 4096) == 0 && write(fileno(camera), FRAME, sizeof FRAME) > 0);
    OK(bamako_network_load_file(queue, arguments[2], NULL, &network));
    OK(bamako_network_input(network, 0, &input));
    OK(bamako_tensor_import_dma_buf(queue, &input.info, fileno(camera), 4096, false, &frame));
    REQUIRE(fclose(camera) == 0);
    OK(bamako_network_bind_input(network, 0, frame));
    OK(bamako_network_set_crop(network, 0, CROP));
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, edges, sizeof edges));
    SAME(edges, EDGES);
    bamako_tensor_destroy(frame), bamako_network_destroy(network);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
