/* A plan with branches and loops, which counts the steps of Collatz's problem. */
#include "check.h"

int main(void) {
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_network_load_file(queue, "board-tests/tests/fixtures/format-2-control-flow.plan", NULL, &network));

    const float long_way = 871, short_way = 6;
    float steps;
    OK(bamako_network_write_input(network, 0, &long_way, sizeof long_way));
    EXPECT(INVALID_ARGUMENT, bamako_network_run(network));
    SAYS("has not ended after 120 turns");
    OK(bamako_network_write_input(network, 0, &short_way, sizeof short_way));
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, &steps, sizeof steps));
    REQUIRE(steps == 8);

    bamako_network_destroy(network), bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
