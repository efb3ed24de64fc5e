// time PortInfo|PortCounters N: prints the nanoseconds that libibmad takes to
// decode every field of one attribute, as the mean of N times.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <infiniband/mad.h>

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int port_info = strcmp(argv[1], "PortInfo") == 0;
	long n = atol(argv[2]);
	// Fields that came later stand apart in libibmad's list.
	int first = port_info ? IB_PORT_FIRST_F : IB_PC_FIRST_F;
	int end = port_info ? IB_PORT_LAST_F : IB_PC_LAST_F;
	int later = port_info ? IB_PORT_CAPMASK2_F : IB_PC_QP1_DROP_F;
	int later_end = port_info ? IB_PORT_LINK_SPEED_EXT_LAST_F : IB_PC_QP1_DROP_F + 1;

	uint8_t data[64];
	uint64_t values[64];
	for (int i = 0; i < 64; i++)
		data[i] = rand();

	struct timespec from, to;
	clock_gettime(CLOCK_MONOTONIC, &from);
	for (long i = 0; i < n; i++) {
		uint64_t *value = values;
		for (int f = first; f < end; f++)
			mad_decode_field(data, f, value++);
		for (int f = later; f < later_end; f++)
			mad_decode_field(data, f, value++);
	}
	clock_gettime(CLOCK_MONOTONIC, &to);
	printf("%f\n", ((to.tv_sec - from.tv_sec) * 1e9 + (to.tv_nsec - from.tv_nsec)) / n);
	return 0;
}
