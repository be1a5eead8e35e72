/* Adds two vectors and clamps the sums at 0. */
#include <NeuralNetworks.h>
#include <stdio.h>
#include <stdlib.h>

/* The library has already printed the cause. */
static void check(int status) {
    if (status != ANEURALNETWORKS_NO_ERROR) exit(EXIT_FAILURE);
}

int main(void) {
    const uint32_t length = 3, operands[] = {0, 1, 2}, sum = 3;
    const ANeuralNetworksOperandType vector = {ANEURALNETWORKS_TENSOR_FLOAT32, 1, &length, 0, 0};
    const ANeuralNetworksOperandType scalar = {ANEURALNETWORKS_INT32, 0, NULL, 0, 0};
    const int32_t relu = ANEURALNETWORKS_FUSED_RELU;
    const float a[] = {1, 2, 3}, b[] = {-5, 20, 30};
    float y[3];

    ANeuralNetworksModel* model;
    check(ANeuralNetworksModel_create(&model));
    check(ANeuralNetworksModel_addOperand(model, &vector));
    check(ANeuralNetworksModel_addOperand(model, &vector));
    check(ANeuralNetworksModel_addOperand(model, &scalar));
    check(ANeuralNetworksModel_addOperand(model, &vector));
    check(ANeuralNetworksModel_setOperandValue(model, 2, &relu, sizeof relu));
    check(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_ADD, 3, operands, 1, &sum));
    check(ANeuralNetworksModel_identifyInputsAndOutputs(model, 2, operands, 1, &sum));
    check(ANeuralNetworksModel_finish(model));

    ANeuralNetworksCompilation* compilation;
    check(ANeuralNetworksCompilation_create(model, &compilation));
    check(ANeuralNetworksCompilation_finish(compilation));

    ANeuralNetworksExecution* execution;
    ANeuralNetworksEvent* done;
    check(ANeuralNetworksExecution_create(compilation, &execution));
    check(ANeuralNetworksExecution_setInput(execution, 0, NULL, a, sizeof a));
    check(ANeuralNetworksExecution_setInput(execution, 1, NULL, b, sizeof b));
    check(ANeuralNetworksExecution_setOutput(execution, 0, NULL, y, sizeof y));
    check(ANeuralNetworksExecution_startCompute(execution, &done));
    check(ANeuralNetworksEvent_wait(done));
    printf("%g %g %g\n", y[0], y[1], y[2]);

    ANeuralNetworksEvent_free(done);
    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    ANeuralNetworksModel_free(model);
    return EXIT_SUCCESS;
}
