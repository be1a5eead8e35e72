/* A driver's threads do not survive fork, so a child that waited for them would hang. */
#include "check.h"

#include <sys/wait.h>

static const char *plan_file;
static BamakoContext *context;
static BamakoQueue *queue;
static BamakoNetwork *network;

static void start_and_run(void) {
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_network_load_file(queue, plan_file, NULL, &network));
    require_edges(network);
}

static void destroy_all(void) {
    bamako_network_destroy(network), bamako_queue_destroy(queue), bamako_context_destroy(context);
}

static void be_refused(void) {
    BamakoContext *fresh;
    float edges[4];
    EXPECT(BAD_STATE, bamako_network_write_input(network, 0, FRAME, sizeof FRAME));
    EXPECT(BAD_STATE, bamako_network_run(network));
    EXPECT(BAD_STATE, bamako_network_read_output(network, 0, edges, sizeof edges));
    EXPECT(BAD_STATE, bamako_queue_finish(queue));
    EXPECT(BAD_STATE, bamako_context_create(NULL, &fresh));
    SAYS("forked");
}

static void in_a_child(void (*work)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        /* This turns a hang into a failure. */
        alarm(300);
        work(), destroy_all(), _exit(0);
    }
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **arguments) {
    REQUIRE(count == 4);
    plan_file = arguments[2];
    in_a_child(start_and_run);
    start_and_run();
    in_a_child(be_refused);
    require_edges(network);
    destroy_all();
    return 0;
}
