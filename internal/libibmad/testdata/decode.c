// decode reads blocks of 256 bytes, and decodes each as every wire type of ours.
// It prints "TYPE FIELD VALUE" under our names, and an empty line after a block.
// The field "id" is the attribute ID, and "mask:FIELD" a field's component mask.
// Every position comes from libibmad or, where that has none, from OpenSM.
#include <stddef.h>
#include <stdio.h>

#include <infiniband/mad.h>
#include <iba/ib_types.h>

static const char *current;

static void put(const char *format, int i, uint64_t value)
{
	printf("%s ", current);
	printf(format, i);
	printf(" %llu\n", (unsigned long long)value);
}

static uint64_t number(uint8_t *b, int field)
{
	uint64_t wide = 0;
	mad_decode_field(b, field, &wide); // 32 bits of it for a narrow field; the host is little-endian
	return wide;
}

// element returns entry i of a field that libibmad gives only as bytes.
static uint64_t element(uint8_t *b, int field, int size, int i)
{
	uint8_t bytes[256];
	uint64_t value = 0;
	mad_get_array(b, 0, field, bytes);
	for (int j = 0; j < size; j++)
		value = value << 8 | bytes[i * size + j];
	return value;
}

// libibmad reads a few 16-bit fields from the wrong half of their word: PortCounters'
// QP1Dropped, which so repeats VL15Dropped, and the FEC modes of HDR and NDR. OpenSM
// judges those that it has. For the others we swap the halves first.
static uint64_t misplaced(uint8_t *b, int field)
{
	uint8_t swapped[256];
	for (int i = 0; i < 256; i++)
		swapped[i] = b[i ^ 2];
	return number(swapped, field);
}

#define TYPE(name, id) (current = #name, put("id", 0, id))
#define IS(name, value) put(#name, 0, value)
#define EACH(name, n, value) for (int i = 0; i < (n); i++) put(#name "[%d]", i, value)
#define MAD(name, field) IS(name, number(b, IB_##field##_F))
#define MISPLACED(name, field) IS(name, misplaced(b, IB_##field##_F))
#define MADS(name, n, field) EACH(name, n, number(b, IB_##field##_F + i))
#define ARRAY(name, n, size, field) EACH(name, n, element(b, IB_##field##_F, size, i))
#define MASK(name, bits) put("mask:" #name, 0, cl_ntoh64(bits))
#define MASKS(name, n, first) for (int i = 0; i < (n); i++) put("mask:" #name "[%d]", i, cl_ntoh64(first) << i)
#define NO_ID 0

#include "ibmad.inc"
#include "smp.inc"
#include "sa.inc"
#include "pma.inc"

int main(void)
{
	_Alignas(8) uint8_t b[256];
	while (fread(b, sizeof b, 1, stdin) == 1) {
		ibmad(b);
		smp(b);
		sa(b);
		pma(b);
		puts("");
	}
	return 0;
}
