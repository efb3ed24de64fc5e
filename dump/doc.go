// Package dump reads and writes the files of OpenSM and the diagnostic tools:
// topologies, forwarding tables, lid matrices, SL-to-VL tables, path records,
// name maps, keys and ibdiagnet's database. With them, what works on a live subnet
// also works on a laptop. It also reads cabling plans, and writes Slurm's topology.conf.
//
// Readers stream, so a pipe will do. They take files as people save them: with
// CRLF or a byte order mark, in UTF-16, or inside a terminal log. Text around
// the data is passed over, but a damaged data line is an [*Error] with file and
// line. A file of another kind gives [ErrWrongKind], with a message that says
// what it is. A file that ends too early gives [ErrTruncated].
package dump
