#include "exporter/command_line/command_line.h"

int main(int argc, char** argv) { return exporter::RunCommandLine(argc, argv); }
