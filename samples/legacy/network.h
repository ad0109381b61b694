// What the samples of the legacy calls share. Each is run as: PROGRAM CONFIG [PARAMETER_FOLDER]
#ifndef SAMPLES_LEGACY_NETWORK_H
#define SAMPLES_LEGACY_NETWORK_H

#include <paddle/capi.h>

// Prints the cause and exits, unless the call succeeded.
void check(paddle_error error);

// With no folder, the parameters are random.
paddle_gradient_machine open_network(int argc, char** argv);

// An argument list for a network with one input.
paddle_arguments one_slot(void);

// Runs the network and prints each row of its first output.
void print_forward(paddle_gradient_machine network, paddle_arguments inputs);

#endif
